"""Drop-ins for tt-metal's model utilities, and the means to hand tileplan's plans to ttnn.

ttnn is imported only by the functions that need it.
"""
