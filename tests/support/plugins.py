from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
BROKEN_DRAFTER = """import specviz

@specviz.register("broken")
class Broken(specviz.Drafter):
    def guess(self, tokens, count):
        return [tokens[0]] if len(tokens) < 6 else [1 // 0]
"""


FAULTY_RULE = (
    "import specviz\n"
    "@specviz.register('faulty')\n"
    "class Faulty(specviz.Rule):\n"
    "    info = specviz.RuleInfo(title='Faulty', promise='', lossless=True)\n"
    "    def judge(self, proposals, target, draws):\n"
    "        return 1 / 0\n"
)
