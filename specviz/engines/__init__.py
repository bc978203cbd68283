"""The engines that run models. `base.py` is their interface, and `registry.py` chooses one for a target."""
