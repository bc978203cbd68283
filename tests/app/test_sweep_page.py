import contextlib
import json
import threading
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QGuiApplication, QTextCursor
from PySide6.QtWidgets import QDialogButtonBox

from specviz import Settings, SpecvizError
from specviz.errors import Cancelled
from specviz.prompts.sets import bundled_prompts
from specviz.sweep.files.saved import read_sweep
from specviz.sweep.updates import Swept
from specviz_app.tabs.sweep.page import SweepPage
from specviz_app.ui.views.theme import Theme
from specviz_app.window.pages import SWEEP
from support.measured import measured
from support.sweeps import TableLane, live
from support.tables import hashed, table_setup

DRAFT = "org/<b>good"


class FakeHost:
    def __init__(self):
        self.errors, self.stepped, self.path, self.cancel_at = [], [], None, None
        self.show_error, self.caveat = self.errors.append, None

    def step_through(self, settings, caveat=None, goal=None):
        self.stepped.append(settings)
        self.caveat = caveat

    def attempt(self, action):
        try:
            action()
        except SpecvizError as error:
            self.errors.append(str(error))

    def settings(self):
        return Settings(target="org/big", draft=DRAFT, prompt="", max_new_tokens=24)

    def lane(self, settings):
        if settings.draft == "absent":
            return SpecvizError("No such model.")
        draft = partial(hashed, 0.5) if settings.draft == DRAFT else None
        return TableLane(settings, partial(hashed, context=40), draft)

    def perform(self, lanes, work, receive, finished):
        cancel, done = threading.Event(), 0
        with contextlib.suppress(Cancelled):
            for update in work([self.lane(settings) for settings in lanes], lambda _: None, cancel):
                receive(update)
                done += isinstance(update, Swept)
                if done == self.cancel_at:
                    cancel.set()
        finished()

    def ask_to_open(self, *_):
        return self.path

    ask_to_save = ask_to_open


@pytest.fixture
def page(qtbot, tmp_path, storage):
    page = SweepPage(FakeHost(), storage)
    qtbot.addWidget(page)
    page.resize(1264, 600)
    page.show()
    page.host.path = tmp_path / "mine.csv"
    page.host.path.write_text("category,prompt\n<i>a,1 2\nb,3\n<i>a,4 4\nb,5 1\n")
    page.form.prompts.activated.emit(1)
    return page


def column(table, heading):
    rows = table.model()
    return [rows.index(row, rows.headings.index(heading)).data() for row in range(rows.rowCount())]


def type_costs(page, verify):
    page.panel.source.activated.emit(1)
    dialog = page.costs_dialog
    for box, value in ((dialog.plain, 10), (dialog.verify, verify), (dialog.drafts[DRAFT], 1)):
        box.setValue(value)
    dialog.batch_size.setValue(16)
    dialog.findChild(QDialogButtonBox).accepted.emit()


def test_the_tab_opens_on_a_real_sweep_with_the_commands_defaults(window):
    page = window.pages.open(SWEEP)
    assert ("A RECORDED EXAMPLE" in page.panel.title.text, page.results.complete) == (True, True)
    started = []
    page.work.start = started.append
    page.start()
    recorded, defaults = page.results.plan, Settings(target="t", draft="none", prompt="p", k=8)
    for plan in (recorded, started[0]):
        assert replace(plan.settings, target="t", prompt="p") == defaults
        assert (plan.ks, plan.prompts) == ((1, 2, 3, 4, 5, 6, 7, 8), bundled_prompts().prompts)


def test_a_verdict_that_is_too_close_has_neither_tick_nor_cross_and_its_settings_say_so(page):
    page.open(Path(__file__).parents[1] / "trace" / "released" / "saved-sweep-1.specviz")
    assert page.panel.headline.accessibleName().startswith("≈ Too close to tell")
    assert page.panel.reason.text.startswith("To settle it, sweep about")
    page.panel.engines.click()
    assert page.recipes_dialog.notes.text().startswith("Too close to tell whether this setting pays.")
    assert page.recipes_dialog.text.toPlainText().startswith("llama-server -m gpt2.gguf")


def test_a_setting_that_was_measured_and_lost_has_nothing_to_copy(page):
    page.recipes_dialog.show_choice(measured({"d": [80, 81, 82]}), "d", 2, Theme())
    assert not page.recipes_dialog.copy.isEnabled()
    assert page.recipes_dialog.notes.text() == "This setting did not pay: it measured 0.74× plain decoding."


def test_results_take_the_examples_place(page):
    page.form.run.click()
    assert "VERDICT" in page.panel.title.text
    assert sorted(set(column(page.view.by_k, "Draft"))) == ["■ lookup", "● <b>good"]
    assert sorted(column(page.view.by_k, "k")) == sorted("12345678" * 2)
    assert page.minimumSizeHint().width() < 1100
    assert page.minimumSizeHint().height() < 480


@pytest.mark.parametrize("dark", [False, True])
def test_each_draft_is_drawn_in_its_colour(page, dark):
    page.start()
    page.set_theme(theme := Theme(dark))
    image = page.view.tokens.plot.grab().toImage()
    seen = {image.pixel(x, y) for x in range(image.width()) for y in range(image.height())}
    assert {theme.colour("draft").rgb(), theme.colour("target").rgb()} <= seen


def test_the_slider_and_a_click_lead_to_the_run_that_a_prompt_stands_for(page, qtbot):
    page.start()
    page.view.tabs.setCurrentIndex(2)
    page.view.slider.setValue(3)
    assert list(page.view.subject.series("positions")[0].points) == [1, 2, 3]
    table = page.view.by_prompt
    link = table.visualRect(table.model().index(2, table.model().columnCount() - 1))
    qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=link.center())
    qtbot.keyClick(table, Qt.Key.Key_Return)
    first, second = page.host.stepped
    assert (first.prompt, first.draft, first.k, second) == ("3", DRAFT, 3, first)
    run = live(page.host.lane(first), first.prompt, first.k)
    assert column(table, "Tokens per pass")[2] == f"{run.metrics.tokens_per_pass:.2f}"


def test_a_table_sorts_by_value_from_the_keyboard(page, qtbot):
    page.form.most_k.setValue(11)
    page.start()
    table = page.view.by_k
    table.setCurrentIndex(table.model().index(0, 1))
    qtbot.keyClick(table, Qt.Key.Key_S)
    assert column(table, "k")[::2] == [str(k) for k in range(11, 0, -1)]


def test_a_category_narrows_the_verdict(page):
    page.start()
    page.view.tabs.setCurrentIndex(1)
    assert column(page.view.by_category, "Category") == ["<i>a", "<i>a", "b", "b"]
    page.view.by_category.chosen.emit("b")
    assert page.verdict.best.prompts == 2
    assert "b only" in page.panel.title.text


def test_typed_costs_change_the_verdict_and_are_never_called_ours(page):
    page.start()
    type_costs(page, 0)
    assert "not given" in page.costs_dialog.problem.text()
    assert page.results.price.measured
    type_costs(page, 10)
    assert "Use <b>good with k" in page.panel.headline.accessibleName()
    assert "you typed, at batch size 16" in page.panel.basis.text
    assert page.view.slider.value() == page.verdict.best.k

    page.panel.engines.click()
    page.recipes_dialog.copy.click()
    flags = f"-md '<b>good.gguf' --spec-type draft-simple --spec-draft-n-max {page.verdict.best.k} "
    assert flags in QGuiApplication.clipboard().text()

    type_costs(page, 90)
    assert "Don't speculate" in page.panel.headline.accessibleName()
    page.panel.source.activated.emit(0)
    assert "the machine that swept it" in page.panel.basis.text


def test_a_cancel_keeps_the_finished_prompts_and_they_export(page, tmp_path):
    page.host.cancel_at = 3
    page.start()
    assert "3 of 4 prompts" in page.panel.title.text
    page.host.cancel_at = 0
    page.start()
    page.host.path = tmp_path / "out.json"
    page.panel.exports.actions()[0].trigger()
    assert [p["text"] for p in json.loads(page.host.path.read_bytes())["prompts"]] == ["1 2", "3", "4 4"]


def test_a_failed_draft_and_a_skipped_prompt_are_told(page):
    page.host.path.write_text(f"prompt\n1\n{'2 ' * 50}\n")
    page.form.add_draft("absent")
    page.start()
    assert "“absent” is left out. No such model." in page.host.errors[0]
    assert "1 prompt skipped" in page.panel.warnings.text
    page.view.tabs.setCurrentIndex(2)
    assert "line 3. The prompt is too long" in column(page.view.by_prompt, "Prompt")[0]


def test_drafts_come_and_go_up_to_six(page):
    for _ in range(9):
        page.form.add.click()
    assert len(page.form.boxes) == 6
    for remove in list(page.form.boxes.values()):
        remove.click()
    assert (len(page.form.boxes), page.form.drafts()) == (1, ["lookup"])


def test_a_broken_prompt_file_is_refused_and_the_last_one_stays(page, tmp_path):
    page.host.path = tmp_path / "broken.jsonl"
    page.host.path.write_text('{"prompt": "1"}\n{')
    page.form.prompts.activated.emit(2)
    assert "line 2" in page.host.errors[0]
    assert page.form.prompts.currentText() == "mine.csv (4)"


def test_the_window_sweeps_on_its_worker_and_steps_through_a_prompt(qtbot, window, fill, tmp_path):
    fill(max_new_tokens=10)
    page = window.pages.open(SWEEP)
    (tmp_path / "a.txt").write_text("w5 w9\nw7 w8 w7\n")
    page.form.use_file(tmp_path / "a.txt")
    page.form.run.click()
    qtbot.waitUntil(page.form.run.isEnabled, timeout=120_000)
    assert page.results.complete
    page.view.tabs.setCurrentIndex(2)
    page.view.slider.setValue(2)
    page.view.by_prompt.setCurrentIndex(page.view.by_prompt.model().index(3, 0))
    with qtbot.waitSignal(window.source.started, timeout=60_000):
        qtbot.keyClick(page.view.by_prompt, Qt.Key.Key_Return)
    settings = window.frame().replay.header.settings
    assert (settings.prompt, settings.draft, settings.k) == ("w7 w8 w7", "lookup", 2)
    assert not page.isVisible()


@pytest.mark.parametrize(("rule", "differs"), [("rejection", True), ("coupled", False)])
def test_stepping_through_a_row_gives_its_text_or_says_why_not(page, qtbot, rule, differs):
    sampled = replace(page.host.settings(), rule=rule)
    page.form.temperature.setValue(0.8)
    page.host.settings = lambda: sampled
    page.start()
    page.view.tabs.setCurrentIndex(2)
    table = page.view.by_prompt
    table.setCurrentIndex(table.model().index(0, 0))
    qtbot.keyClick(table, Qt.Key.Key_Return)
    (settings,) = page.host.stepped
    run = live(page.host.lane(settings), settings.prompt, settings.k)
    assert ([token.id for token in run.tokens] != list(page.results.swept[0].token_ids)) == differs
    assert ("will not match its row" in (page.host.caveat or "")) == differs


def test_a_stopped_sweep_is_there_in_the_next_window_and_resumes(page, qtbot, storage):
    page.host.cancel_at = 2
    page.start()
    qtbot.addWidget(later := SweepPage(FakeHost(), storage))
    assert ("2 of 4 prompts" in later.panel.title.text, later.panel.resume.isHidden()) == (True, False)
    later.panel.resume.click()
    (path,) = storage.recent_sweeps()
    assert (len(read_sweep(path).swept), later.panel.resume.isHidden()) == (4, True)
    # The first window's copy is stale, and saving it must not undo the other's work.
    page.save(path)
    assert read_sweep(path).complete


def test_a_draft_is_added_to_a_saved_sweep_in_its_own_file(page, tmp_path):
    page.start()
    page.save(tmp_path / "mine.specviz")
    page.draft_dialog.box.choose("none")
    page.draft_dialog.accept()
    assert read_sweep(tmp_path / "mine.specviz").drafts == [DRAFT, "lookup", "none"]
    page.draft_dialog.accept()
    assert "has that draft already" in page.host.errors[-1]


def test_the_prompts_table_sorts_by_the_figures_on_show(page):
    page.start()
    page.view.tabs.setCurrentIndex(2)
    for number, heading in enumerate(page.view.by_prompt.model().headings[3:7], 3):
        page.view.by_prompt.sortByColumn(number, Qt.SortOrder.AscendingOrder)
        shown = [
            float(text.split()[0].strip("×%").replace("–", "-1"))
            for text in column(page.view.by_prompt, heading)
        ]
        assert (shown, len(set(shown)) > 2) == (sorted(shown), True)


def test_a_limit_and_a_category_narrow_the_prompts(page):
    which = page.form.which_dialog
    which.limit.setValue(1)
    which.categories.item(1).setCheckState(Qt.CheckState.Checked)
    which.accept()
    page.start()
    assert (page.form.which.text(), [prompt.text for prompt in page.results.prompts]) == ("1 chosen…", ["3"])


def test_the_example_is_priced_for_a_machine_and_a_chart_exports_as_shown(page, tmp_path):
    page.panel.source.activated.emit(2)
    page.calculated_dialog.findChild(QDialogButtonBox).accepted.emit()
    assert ("H100" in page.panel.basis.text, "calculated" in page.verdict.headline) == (True, True)
    page.host.path = tmp_path / "speed.svg"
    page.panel.exports.actions()[1].trigger()
    assert "Calculated speed-up" in page.host.path.read_text(encoding="utf-8")


def test_a_rejection_narrows_the_answers_to_those_that_have_it(page, qtbot):
    page.view.modes.setCurrentIndex(1)
    answers, subject = page.view.answers, page.view.subject
    bar = answers.chart.plot.scene["pick/0"].rect
    qtbot.mouseClick(
        answers.chart.plot, Qt.MouseButton.LeftButton, pos=QPoint(int(bar.middle), int(bar.y + 5))
    )
    miss = subject.misses[0][0][0]
    having = [one for one in page.results.swept if miss in one.scores[subject.draft][subject.k].trail.misses]
    assert answers.text.toPlainText().startswith(having[0].prompt.text[:40])
    assert (answers.only.currentIndex(), answers._pages.text.endswith(f"of {len(having)}")) == (1, True)


def test_an_answers_markup_stays_text(page):
    page.host.lane = lambda settings: MarkupLane(settings, hashed, None)
    page.form.drafts = lambda: ["lookup"]
    page.start()
    page.view.modes.setCurrentIndex(1)
    assert "<img src=x>⟨U+202E⟩" in page.view.answers.text.toPlainText()


class MarkupLane(TableLane):
    def setup(self, settings):
        return table_setup(hashed(), None, [1], ["<img src=x>\u202e"] * 12)


def test_a_click_on_a_wrong_guess_steps_into_that_very_round(qtbot, window, fill, tmp_path):
    fill(max_new_tokens=30)
    page = window.pages.open(SWEEP)
    (tmp_path / "a.txt").write_text("w5 w9\n")
    page.form.use_file(tmp_path / "a.txt")
    page.form.run.click()
    qtbot.waitUntil(page.form.run.isEnabled, timeout=120_000)
    page.view.modes.setCurrentIndex(1)
    page.view.answers.drafts.setCurrentIndex(0)
    page.view.answers.drafts.activated.emit(0)
    cursor = QTextCursor(page.view.answers.text.document())
    cursor.movePosition(QTextCursor.MoveOperation.End)
    while not cursor.charFormat().fontStrikeOut():
        assert cursor.movePosition(QTextCursor.MoveOperation.Left)
    subject, link = page.view.subject, cursor.charFormat().anchorHref()
    page.view.answers.text.anchorClicked.emit(QUrl(link))
    qtbot.waitUntil(lambda: window.source.path is None and not window.playback.waiting, timeout=60_000)
    frame = window.frame()
    (guess,) = (guess for guess in frame.round.guesses if guess.fate == "rejected")
    assert (
        frame.replay.label(guess.id)
        == page.results.swept[0].scores[subject.draft][subject.k].trail.misses[-1][0]
    )
    assert (guess.place.round, guess.place.round > 0) == (int(link.rpartition("/")[2]), True)


def test_the_window_measures_a_gguf_target_and_steps_into_its_round(qtbot, window, llama, tmp_path):
    window.form.show_settings(llama.settings)
    page = window.pages.open(SWEEP)
    (tmp_path / "a.txt").write_text("a\n")
    page.form.use_file(tmp_path / "a.txt")
    page.form.most_k.setValue(1)
    page.form.run.click()
    qtbot.waitUntil(page.form.run.isEnabled, timeout=120_000)
    assert "Measured speed-up" in page.view.by_k.model().headings
    fates = page.results.swept[0].scores[llama.draft][1].trail.fates
    page.view.run_chosen.emit(0, llama.draft, 1, len(fates[: fates.index("c")].replace("a", "")))
    qtbot.waitUntil(lambda: window.source.path is None and not window.playback.waiting, timeout=60_000)
    assert window.frame().replay.rounds[window.frame().place.round].tokens_before == len(
        fates[: fates.index("c")].rstrip("a")
    )


def test_open_takes_a_released_export(window):
    window.files.open([Path(__file__).parents[1] / "trace" / "released" / "sweep-1.json"])
    page = window.pages.current
    for show in (page.view.tabs, page.view.modes):
        show.setCurrentIndex(1)
    assert "forecast 1.28×" in page.panel.headline.accessibleName()
    assert column(page.view.by_category, "Category") == ["code", "code", "chat", "chat"]
    assert (window.files.save.isEnabled(), page.panel.add.isEnabled()) == (False, False)
