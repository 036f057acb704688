"""The actor that scores cameras on a node: the same crew as in one process, with a mailbox for its outlet."""

import logging
import pickle
import time
from collections import deque
from dataclasses import replace
from weakref import WeakValueDictionary

from oddwatch.jobs.model import Model, untrained
from oddwatch.jobs.runtimes import runtime_for
from oddwatch.live.cluster.mailbox import Letter, Mailbox
from oddwatch.live.cluster.premises import Premises
from oddwatch.live.cluster.seats import Seat
from oddwatch.live.crew import Crew
from oddwatch.live.memory import give_back_memory
from oddwatch.live.worker import ModelChoice, Orders
from oddwatch.settings import Live

log = logging.getLogger(__name__)

ANSWER_WITHIN_S = 1.0
"""Even with nothing to say, so that silence means trouble."""
TRIM_EVERY_S = 5.0
KEPT_UNUSED = 2
"""Models that wait for their camera: one for an order, and one for a move."""


class Outpost:
    """Orders come one at a time, and with no model in them: `stock` brings that first."""

    def __init__(self, seat: Seat, release: str, limits: Live) -> None:
        self._premises, self._mailbox = Premises(seat, release), Mailbox()
        own_log = logging.getLogger("oddwatch")
        own_log.addHandler(self._mailbox)
        own_log.setLevel(logging.INFO)
        own_log.propagate = False
        self._crew = Crew(limits, self._mailbox.put, self._premises.folder)
        self._untrained = untrained()
        self._models: WeakValueDictionary[str, Model] = WeakValueDictionary()
        self._awaited: deque[Model] = deque(maxlen=KEPT_UNUSED)
        self._choices: dict[str, ModelChoice] = {}
        self._trim_due_s = 0.0

    def reserve(self, version: str) -> bool:
        """Whether it has that model, which it then keeps for the order to come."""
        if model := self._models.get(version):
            self._awaited.append(model)
        return model is not None

    def stock(self, version: str, bundle: bytes) -> None:
        try:
            model = Model(pickle.loads(bundle), runtime_for(self._premises.device))
        except Exception as error:  # Weights that don't fit their architecture fail in every way.
            log.warning("the networks of model version %s can't be built: %s", version, error)
        else:
            self._models[version] = model
            self._awaited.append(model)

    def assign(self, name: str, orders: Orders, held_view: bytes | None) -> None:
        choice = self._choices[name] = self._with_model(orders.choice, self._choices.get(name))
        self._crew.assign(name, replace(orders, choice=choice), held_view)

    def dismiss(self, name: str) -> None:
        self._choices.pop(name, None)
        self._crew.dismiss(name)

    def accept_view(self, name: str) -> None:
        self._crew.accept_view(name)

    def picture(self, name: str, max_width: int) -> bytes | None:
        return self._crew.picture(name, max_width)

    def collect(self, wait_s: float = ANSWER_WITHIN_S) -> tuple[list[Letter], bool]:
        """What there is to say, and whether a camera is behind."""
        if (now_s := time.monotonic()) >= self._trim_due_s:
            self._trim_due_s = now_s + TRIM_EVERY_S
            give_back_memory()
        return self._mailbox.take(wait_s), self._crew.is_pressed()

    def close(self, timeout_s: float) -> None:
        self._crew.close(timeout_s)
        self._premises.vacate()
        self._mailbox.wake()

    def _with_model(self, choice: ModelChoice, before: ModelChoice | None) -> ModelChoice:
        if choice.problem:
            return choice
        if model := self._models.get(choice.version) if choice.version else self._untrained:
            return replace(choice, model=model)
        unbuilt = f"the networks of model \"{choice.name}\" can't be built on its node; see the service's log"
        return before if before and before.model else ModelChoice(problem=unbuilt)
