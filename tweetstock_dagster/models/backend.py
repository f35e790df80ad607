"""TensorFlow and Keras, set up before their first import. Import them from here."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
# Start-up notices about CPU features and absent GPUs mean nothing to our users.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# The matrices are too small to share between cores, so whole fits run side by side instead.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

import keras
import tensorflow as tf

# Each fit traces its own functions, which TensorFlow takes for a mistake and warns of.
tf.get_logger().setLevel("ERROR")

__all__ = ["keras", "tf"]
