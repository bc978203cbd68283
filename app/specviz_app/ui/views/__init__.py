"""Each view takes a frame and draws it. None holds run state or touches a model."""
