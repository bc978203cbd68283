from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BROKEN_DRAFTER = """import specviz

@specviz.register("broken")
class Broken(specviz.Drafter):
    def guess(self, tokens, count):
        return [tokens[0]] if len(tokens) < 6 else [1 // 0]
"""
