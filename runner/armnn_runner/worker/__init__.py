"""The only code that loads Arm NN.

Its source is sent to the target's Python over a pipe, so it may import only itself, the standard
library, numpy, and the interpreter or PyArmNN, and it must run on Python 3.7.

A board has no TFLite schema, so stepwise/ reads and writes models by field number. Much of the rest answers
something that Arm NN or TFLite does:

- A declined operator runs on TFLite, often with no log line. So the worker walks back from the outputs of
  each DELEGATE node, to find what it took. XNNPACK's nodes have that name too, so it is kept out.
- Python shows only the main subgraph, and TFLite refuses a dynamic tensor without a word. So delegates of
  the worker's own, which take nothing, look into the others (front_ends/subgraphs.py).
- Fresh buffers can hold the reference's answer. So Arm NN runs first, on outputs that hold wrong values.
- Arm NN reads uninitialised and freed memory. So glibc fills both with a pattern, or unmaps them (heap.py).
- It aborts, corrupts the heap, and never unloads a network. So a child ends after a wrong answer or once it
  has grown, and its results count only when it has exited as a program would.
- It hangs in a child that is forked after it has started threads. So the supervisor never starts it.
- It has no run path. So the libraries beside the delegate are loaded first (front_ends/build.py).
- It lists GpuAcc without a GPU. So each backend is proven by running a model.
"""
