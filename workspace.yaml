load_from:
  - python_module:
      module_name: tweetstock_dagster.definitions
      location_name: tweetstock
