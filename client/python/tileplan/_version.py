# The one source of the version: CMake and both wheels read it, and a test holds the chart to it.
__version__ = "0.2.0"
