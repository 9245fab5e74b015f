"""The session manager's record of sessions and executors."""

from dataclasses import dataclass
from enum import Enum


class InvalidArgument(ValueError):
    pass


class State(Enum):
    VOID = "void"
    IDLE = "idle"
    BINDING = "binding"
    BOUND = "bound"
    UNBINDING = "unbinding"
    RELEASING = "releasing"


@dataclass(frozen=True)
class SessionSpec:
    batch_size: int = 1  # 0 counts as 1
    min_instances: int = 0
    max_instances: int | None = None
    priority: int = 0

    @property
    def is_gang(self) -> bool:
        return self.batch_size > 1

    def validate(self, application_max: int) -> None:
        size, most = self.batch_size, self.max_instances
        if not self.is_gang:
            if most is not None and most < self.min_instances:
                raise InvalidArgument("max_instances is below min_instances")
        elif self.min_instances not in (0, size) or most not in (None, size):
            raise InvalidArgument("a gang's limits must be its size, or not set")
        elif application_max < size:
            raise InvalidArgument("the application allows fewer instances than the gang has")


@dataclass
class Session:
    spec: SessionSpec
    pending: int = 0


@dataclass
class Executor:
    id: int
    state: State = State.VOID
    owner: str | None = None
    has_task: bool = False
    is_interrupted: bool = False


class Store:
    def __init__(self, slots: int, application_max: int, validates: bool) -> None:
        self.slots, self.application_max, self._validates = slots, application_max, validates
        self.sessions: dict[str, Session] = {}  # the open ones, oldest first
        self.executors: dict[int, Executor] = {}

    def create_session(self, name: str, spec: SessionSpec) -> None:
        if self._validates:
            spec.validate(self.application_max)
        self.sessions[name] = Session(spec)

    def create_task(self, name: str) -> None:
        self.sessions[name].pending += 1

    def close_session(self, name: str) -> None:
        del self.sessions[name]
        self.finish_tasks(name)

    def owned_by(self, name: str) -> list[Executor]:
        return [executor for executor in self.executors.values() if executor.owner == name]

    def in_state(self, *states: State) -> list[int]:
        return sorted(key for key, executor in self.executors.items() if executor.state in states)

    def create_executor(self) -> Executor | None:
        """None if the cluster is full."""
        if len(self.executors) >= self.slots:
            return None
        key = min(set(range(1, len(self.executors) + 2)) - self.executors.keys())
        self.executors[key] = Executor(key)
        return self.executors[key]

    def bind(self, key: int, name: str) -> bool:
        executor = self.executors.get(key)
        if executor is None or executor.state is not State.IDLE or name not in self.sessions:
            return False
        executor.state, executor.owner = State.BINDING, name
        return True

    def advance(self, key: int) -> None:
        """The executor's own next step, if it has one."""
        executor = self.executors[key]
        match executor.state:
            case State.VOID | State.UNBINDING:
                self.executors[key] = Executor(key, State.IDLE)
            case State.BINDING:
                executor.state = State.BOUND
            case State.RELEASING:
                del self.executors[key]
            case State.BOUND if not executor.has_task:
                session = self.sessions.get(executor.owner or "")
                if executor.is_interrupted:
                    executor.state = State.UNBINDING
                elif session and session.pending:
                    session.pending, executor.has_task = session.pending - 1, True

    def finish_tasks(self, name: str) -> None:
        for executor in self.owned_by(name):
            executor.has_task = False

    def lose_executor(self, key: int) -> None:
        executor = self.executors.pop(key)
        self.slots -= 1
        if executor.has_task and executor.owner:
            self.create_task(executor.owner)
