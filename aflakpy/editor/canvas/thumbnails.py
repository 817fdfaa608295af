"""Makes small pictures of the results that are in the cache. It has nothing computed."""

import contextlib
import io
import threading
from collections.abc import Callable, Mapping

from PIL.Image import Image

from aflakpy.editor.history.tree import History
from aflakpy.engine.evaluation import Evaluation
from aflakpy.engine.live import LiveEngine
from aflakpy.engine.plan import Address
from aflakpy.graph.display import Display
from aflakpy.runtime.errors import Cancelled
from aflakpy.scenes.thumbnails import Thumbnail, thumbnail_of

SIZE = 96, 69
PLAIN = Display()

_MOST_KEPT = 1000

Key = tuple[str, str, Display]  # a step's fingerprint, its port, and how it is shown
Wanted = Mapping[Address, Display]


class Thumbnails:
    """The UI thread calls its methods, and one of its own draws."""

    def __init__(self, live: LiveEngine, wake: Callable[[], None]) -> None:
        self.shown: dict[Address, Thumbnail] = {}  # replaced, never changed; some may be stale
        self._live, self._tell = live, wake
        self._made: dict[Key, Thumbnail] = {}
        self._asked: object = None
        self._job: tuple[Evaluation, Wanted] | None = None
        self._context = live.engine.new_context()
        self._last_outputs: dict[Address, Key | None] = {}
        self._wake, self._is_working, self._is_closed = threading.Event(), False, False
        threading.Thread(target=self._work, name="aflakpy-thumbnails", daemon=True).start()

    @property
    def busy(self) -> bool:
        return self._wake.is_set() or self._is_working

    def follow(self, wanted: Wanted) -> None:
        """Bring these up to date, as their results arrive."""
        if (evaluation := self._live.evaluation) is None:
            return
        asked = (
            evaluation,
            len(evaluation.executed),
            len(self._live.running),
            self._live.idle,
            wanted,
        )
        if asked != self._asked:
            if self._job and self._job[0] is not evaluation:
                self._context.cancelled = True
            self._asked, self._job = asked, (evaluation, wanted)
            self._wake.set()

    def hold(self) -> None:
        """Stop until the next `follow`, so that a drag has the processor."""
        self._context.cancelled, self._asked, self._job = True, None, None

    def illustrate(self, history: History, results: Wanted) -> None:
        """Give the current step a picture of a result that it changed, once all are ready."""
        evaluation = self._live.evaluation
        if history.current.thumbnail or self.busy or not (evaluation and self._live.idle):
            return
        keys = {at: _key_of(evaluation, at, display) for at, display in results.items()}
        changed = [at for at, key in keys.items() if key != self._last_outputs.get(at)]
        made = (self._made.get(key) for at in (*changed, *keys) if (key := keys[at]))
        image = next((each.image for each in made if each and each.image), None)
        if image and not changed and history.previous and history.previous.thumbnail:
            history.set_thumbnail(history.current, history.previous.thumbnail)
        elif image:
            history.set_thumbnail(history.current, for_history(image))
        self._last_outputs = keys

    def close(self) -> None:
        self._is_closed = True
        self.hold()
        self._wake.set()

    def _work(self) -> None:
        while self._wake.wait() and not self._is_closed:
            self._is_working = True
            self._wake.clear()
            self._context = self._live.engine.new_context()
            if job := self._job:
                with contextlib.suppress(Cancelled), self._context.active():
                    self._draw(*job)
            self._is_working = False
            self._tell()

    def _draw(self, evaluation: Evaluation, wanted: Wanted) -> None:
        shown = {address: self.shown[address] for address in wanted if address in self.shown}
        for address, display in wanted.items():
            if self._context.cancelled or self._wake.is_set():
                return
            if (key := _key_of(evaluation, address, display)) and (made := self._made_for(key)):
                shown[address] = made
            elif evaluation.done:
                shown.pop(address, None)
            if shown.get(address) is not self.shown.get(address):
                self.shown = dict(shown)
        self.shown = shown

    def _made_for(self, key: Key) -> Thumbnail | None:
        if key not in self._made:
            outcome = self._live.engine.store.peek(key[0])
            if not outcome or key[1] not in outcome.outputs:
                return None
            try:
                self._made[key] = thumbnail_of(outcome.outputs[key[1]], SIZE, key[2])
            except Exception:  # a lazy read, or a pack's own scene: a viewer would say what failed
                if self._context.cancelled:
                    return None
                self._made[key] = Thumbnail()
            if len(self._made) > _MOST_KEPT:
                del self._made[next(iter(self._made))]
        return self._made[key]


def for_history(image: Image) -> bytes:
    image.convert("RGB").resize((53, 38)).save(file := io.BytesIO(), "WEBP", quality=60)
    return file.getvalue()


def _key_of(evaluation: Evaluation, address: Address, display: Display) -> Key | None:
    feed = evaluation.snapshot.plan.resolve(address)
    return (
        (evaluation.snapshot.fingerprints[feed.path], feed.port, display)
        if isinstance(feed, Address)
        else None
    )
