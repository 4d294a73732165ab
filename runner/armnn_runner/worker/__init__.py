"""The only code that loads Arm NN.

Its source is sent to the target's Python over a pipe, so it may import only itself, the standard
library, numpy, and the interpreter or PyArmNN, and it must run on Python 3.7.
"""
