"""Each module holds one figure: its data, its parts and its drawing. lessons/views.py lists them."""
