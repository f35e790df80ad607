"""Trading sessions, symbols and prices."""
