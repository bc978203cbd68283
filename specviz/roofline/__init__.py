"""What a pass would take on any machine, calculated from its bandwidth and FLOP/s. See docs/roofline.md."""
