"""The Side by side tab: several runs of one prompt, stepped together."""
