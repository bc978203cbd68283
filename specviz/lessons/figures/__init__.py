"""Each lesson picture, laid out once and without Qt, for the window, the web page and the deck."""
