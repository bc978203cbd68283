from specviz.engines.registry import Engines as Engine
from specviz.outputs import input_files

__all__ = ["Engine", "input_files"]
