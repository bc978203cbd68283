"""What the tabs are built from: pages, views, the form and storage."""
