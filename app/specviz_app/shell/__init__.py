"""The window around the tabs: its menus, its banner and what it stores."""
