"""What the Step tab tells the user outside its views: in the banner, or in a dialog."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject

from specviz.replay.costs import PassCosts
from specviz.trace.settings import Settings
from specviz_app.tabs.step.costs import CostsDialog
from specviz_app.tabs.step.source import RunSource
from specviz_app.ui.banner import Banner
from specviz_app.ui.crashes import DetailsDialog
from specviz_app.ui.form.setup import SetupForm
from specviz_app.ui.page import Page
from specviz_app.ui.views.theme import Theme

_LAST_SPACE = (
    "The prompt ends with a space. A word's token holds the space before it, so the models now have to go on "
    "without one, which they have seldom seen, and they may write nonsense."
)
_FASTER = (
    "This processor reads prompts and checks long drafts faster in {}. Its rounding can flip a near-tie, "
    "so the text may then differ from float32's, and from one draft to another."
)


class Notices(QObject):
    def __init__(self, page: Page, source: RunSource, form: SetupForm, banner: Banner) -> None:
        super().__init__(page)
        self._page = page
        self._source = source
        self._form = form
        self._banner = banner
        self._theme = Theme()
        self.costs: CostsDialog | None = None
        self.details: DetailsDialog | None = None
        self._offered = False
        source.started.connect(self._offer_dtype)
        source.started.connect(self._check_prompt)
        source.failed.connect(self._failed)
        source.measured.connect(self._show_costs)

    def set_theme(self, theme: Theme) -> None:
        self._theme = theme
        if self.costs and self.costs.costs:
            self.costs.show_costs(self.costs.costs, theme)

    def branched(self, compare: Callable[[], object]) -> None:
        self._banner.show_note("This is your what-if. The original run is kept beside it.")
        self._banner.add_offer("Compare the two", compare)

    def _offer_dtype(self) -> None:
        """Offers a faster dtype once, unless the user has chosen a dtype."""
        feed = self._source.feed
        if self._offered or not (feed and feed.settings) or feed.settings.dtype != "auto":
            return
        faster = feed.replay.header.target.faster_dtype
        if faster:
            self._offered = True
            settings = replace(feed.settings, dtype=faster)
            self._banner.show_note(_FASTER.format(faster))
            self._banner.add_offer(f"Run in {faster}", partial(self._use, settings))

    def _use(self, settings: Settings) -> None:
        self._form.options.dtype.setCurrentText(settings.dtype)
        self._page.host.step_through(settings)

    def _check_prompt(self) -> None:
        feed = self._source.feed
        if feed and feed.settings and not feed.replay.header.chat:
            last_line = feed.settings.prompt.rpartition("\n")[2]
            # A line of nothing but spaces is an indent in code, and is no mistake.
            if last_line.endswith(" ") and last_line.strip():
                self._banner.show_warning(_LAST_SPACE)
                self._banner.add_offer("Trim it and run again", partial(self._trim, feed.settings))

    def _trim(self, settings: Settings) -> None:
        prompt = settings.prompt.rstrip(" ")
        if self._form.prompt.toPlainText() == settings.prompt:
            self._form.prompt.setPlainText(prompt)
        self._page.host.step_through(replace(settings, prompt=prompt))

    def _failed(self, message: str, details: str) -> None:
        self._banner.show_error(message)
        if details:
            self._banner.add_offer("Traceback…", partial(self._show_details, message, details))

    def _show_details(self, message: str, details: str) -> None:
        self.details = self.details or DetailsDialog("The run failed – specviz", self._page)
        self.details.summary.setText(message)
        self.details.details.setPlainText(details)
        self.details.show()

    def _show_costs(self, costs: PassCosts) -> None:
        self.costs = self.costs or CostsDialog(self._page.window())
        self.costs.show_costs(costs, self._theme)
        self.costs.show()
