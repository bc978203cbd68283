"""The functions and classes that `specviz` exports."""
