"""Our Transformer's training step on a CPU: matrix products by torch, all else by Numba.

Start at `backpropagation.py`.
"""
