"""The window around the tabs, with its menus."""
