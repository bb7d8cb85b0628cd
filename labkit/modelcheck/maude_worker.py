"""A script that holds one Maude: `python maude_worker.py FOLDER SYNTAX`.

Maude can loop, overflow its stack or crash, and cannot be interrupted, so it has a process of its
own. Requests and answers are pickles on stdin and stdout. All that Maude prints goes to a log in
FOLDER. This file imports nothing of labkit, which keeps its start quick.
"""

import faulthandler
import os
import pickle
import re
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import maude

_STYLE = maude.PRINT_NUMBER | maude.PRINT_RAT
_STYLE |= maude.PRINT_MIXFIX if sys.argv[2:] == ["mixfix"] else maude.PRINT_DISAMBIG_CONST
_WATCHED = 1_000  # states, on which a goal's condition is checked for reducing at all
_UNLABELLED = "(unlabelled)"


class RefusedError(Exception):
    """Something in the model is at fault."""


def text(term: Any) -> str:
    """On one line, in a form that parses again."""
    return str(term.prettyPrint(_STYLE))


def reduced(term: Any) -> Any:
    """`term`, in normal form."""
    term.reduce()
    return term


def _truth(term: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(term.symbol()))


def variables(term: Any) -> set[str]:
    """The names of those in a term."""
    if term.isVariable():
        return {term.getVarName()}
    return set().union(*map(variables, term.arguments()))


class Log:
    """What Maude has printed."""

    def __init__(self, path: Path) -> None:
        writer = os.open(path, os.O_WRONLY | os.O_APPEND)
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        self.path, self._reader = path, path.open("rb", buffering=0)

    def take(self) -> str:
        """What is new, without colours."""
        said = self._reader.read()
        return re.sub(r"\x1b\[[\d;]*m", "", said.decode(errors="replace")) if said else ""


class Model:
    """Its public methods are the requests. A state goes by its number here, or by its text."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._terms: list[Any] = []
        self._numbers: dict[Any, int] = {}
        self._observed: dict[Any, tuple[str, float]] = {}
        self._kept: dict[str, str] = {}

    def load(self, file: str, module: str | None) -> str:
        """Load a file, and return all that Maude says of it."""
        maude.init(advise=False)
        before = str(maude.getCurrentModule())
        maude.load(file)
        self._module = maude.getModule(module) if module else maude.getCurrentModule()
        if self._module is not None and not module and str(self._module) == before:
            self._module = None
        rules = self._module.getRules() if self._module is not None else ()
        labels = [rule.getLabel() or _UNLABELLED for rule in rules if not rule.isNonexec()]
        self._labels = {label: place for place, label in enumerate(dict.fromkeys(labels))}
        return self._log.take()

    def prepare(self, init: str, goal: str, features: list[str] | None) -> dict[str, Any]:
        """Parse all that was asked for, and say what kind of model this is."""
        if self._module is None or not self._labels:
            found = "no such module" if self._module is None else f"no rule in {self._module}"
            raise RefusedError(f"There is {found}.")
        self._start = self._parse("init", init)
        self._kind = self._start.getSort().kind()
        self._check_start(init)
        self._goal_text, self._condition, self._tests = goal, list[Any](), list[Any]()
        self._doubts = ["no rule applies to the initial state."] * (not self._enabled(self._start))
        self._is_final = goal.startswith("=>!")
        self._proposition = self._try(f"({text(self._start)}) |= ({goal})")
        if self._proposition is None:
            self._read_pattern(re.sub(r"^=>[*!]", "", goal))
        self._goal = self._proposition and self._asker(self._proposition)
        self._features = [
            self._asker(self._parse("the feature", f"({text(self._start)}) |= ({each})"))
            for each in features or ()
        ]
        seen = None if features else self._try(f"obs({text(self._start)})")
        paid = seen and self._try(f"reward({text(seen)})")
        self._obs, self._reward = seen and seen.symbol(), paid and paid.symbol()
        keeps = any(
            str(each.getLhs().symbol()) == "obs"
            and each.getLhs().symbol().arity() == 3
            and text(each.getRhs()).strip("(").partition(")")[0] != "none"
            for each in self._module.getEquations()
        )
        about = {"module": str(self._module), "labels": list(self._labels), "keeps": keeps}
        return about | {
            "observes": seen is not None,
            "start": self._new(self._start),
            "doubts": self._doubts,
        }

    def _try(self, source: str) -> Any:
        term = self._module.parseTerm(source)
        self._log.take()
        return term

    def _parse(self, what: str, source: str, kind: Any = None) -> Any:
        term = self._module.parseTerm(source, kind) if source.strip() else None
        said = self._log.take().replace("<standard input>, line 0: ", "").strip()
        if term is None or "ambiguous" in said:
            raise RefusedError(f"Maude cannot parse {what} {source!r} in {self._module}.\n{said}")
        return term

    def _check_start(self, init: str) -> None:
        """An initial term that stays as it is would pass for a safe model with one state."""
        before, start = text(self._start), reduced(self._start)
        is_data = any(each.isConstructor() for each in start.symbol().getOpDeclarations())
        stuck = text(start) == before and not is_data and next(start.apply(None), None) is None
        if stuck or not start.ground() or str(start.getSort()).startswith("["):
            raise RefusedError(
                f"init {init!r} does not reduce to a state: Maude gives {start.getSort()}: "
                f"{text(start)}{self._declared(start)}."
            )

    def _declared(self, term: Any) -> str:
        return f" ({term.symbol()} is declared in {term.symbol().getLineNumber()})"

    def _read_pattern(self, goal: str) -> None:
        pattern, *rest = re.split(r"\s(?:such\s+that|s\.t\.)\s", goal, maxsplit=1)
        self._pattern = self._parse("the goal, as a proposition or a pattern,", pattern, self._kind)
        bound, what = variables(self._pattern), "the goal's condition"
        for part in re.split(r"/\\", rest[0]) if rest else ():
            left, sign, right = [*re.split(r"\s(:=|=)\s", part, maxsplit=1), "", "true"][:3]
            term, _, name = part.rpartition(" : ")
            if self._try(part) is None and (sort := self._module.findSort(name.strip())):
                used = variables(first := self._parse(what, term))
                self._condition.append(maude.SortTestCondition(first, sort))
            else:
                first = self._parse(
                    what, left, None if sign else self._try("(true).Bool").getSort().kind()
                )
                second = self._parse(what, right, first.getSort().kind())
                used = variables(second) | (set() if sign == ":=" else variables(first))
                kind = maude.AssignmentCondition if sign == ":=" else maude.EqualityCondition
                self._tests += [first] * (not sign and len(self._tests) == len(self._condition))
                self._condition.append(kind(first, second))
            if used - bound:
                raise RefusedError(f"In the goal, {min(used - bound)} is used before it is bound.")
            bound |= variables(first)

    def _asker(self, question: Any) -> Any:
        """From one `state |= proposition`, a function that asks it of any state."""
        satisfies, (_, proposition) = question.symbol(), question.arguments()
        if not reduced(proposition).ground():
            raise RefusedError(f"The proposition {text(proposition)} has a variable.")
        if not any(self._may_decide(each, proposition) for each in self._module.getEquations()):
            self._doubts.append(f"no equation ever makes {text(proposition)} true.")
        yes, no = (reduced(self._module.parseTerm(f"({b}).Bool")) for b in ("true", "false"))

        def ask(state: Any) -> bool:
            answer = reduced(satisfies.makeTerm([state, proposition]))
            if (holds := answer.equal(yes)) or answer.equal(no):
                return bool(holds)
            raise RefusedError(
                f"The proposition {text(proposition)}{self._declared(proposition)} is neither true "
                f"nor false. It needs an equation `= false [owise]`. Maude gives: {text(answer)}"
            )

        return ask

    @staticmethod
    def _may_decide(equation: Any, proposition: Any) -> bool:
        left = equation.getLhs()
        if str(left.symbol()) != "_|=_" or _truth(equation.getRhs()) is False:
            return False
        _, wanted = left.arguments()
        return bool(wanted.isVariable() or wanted.symbol() == proposition.symbol())

    def _check_tests(self, term: Any) -> None:
        """To Maude, a condition that does not reduce is simply false."""
        for bindings, _ in islice(term.match(self._pattern), 1):
            for test in self._tests:
                if _truth(answer := reduced(bindings.instantiate(test))) is None:
                    raise RefusedError(f"The goal's condition is not true or false: {text(answer)}")
                if not _truth(answer):
                    return

    def _is_goal(self, term: Any) -> bool:
        if self._goal:
            return bool(self._goal(term))
        if next(term.match(self._pattern, self._condition), None) is None:
            if self._tests and len(self._terms) < _WATCHED:
                self._check_tests(term)
            return False
        return not self._is_final or next(term.apply(None), None) is None

    def _new(self, term: Any) -> tuple[int, str, bool]:
        """A state's number, its text and whether it is a goal."""
        is_goal = self._is_goal(term)
        if (number := self._numbers.setdefault(term, len(self._terms))) == len(self._terms):
            self._terms.append(term)
        return number, text(term), is_goal

    def read(self, source: str) -> tuple[int, str, bool]:
        """A state, from its text."""
        return self._new(reduced(self._parse("the state", source, self._kind)))

    def expand(self, number: int, details: list[str], keeps: bool) -> list[tuple[Any, ...]]:
        """For each move its label, action and state's number; for a new state, its description."""
        moves: list[tuple[Any, ...]] = []
        for term, bindings, _, rule in self._terms[number].apply(None):
            label = rule.getLabel() or _UNLABELLED
            action = self._action(label, bindings) if keeps else label
            if (known := self._numbers.get(reduced(term))) is not None:
                moves.append((label, action, known))
                continue
            known, *rest = self._new(term)
            moves.append((label, action, known, *rest, *(getattr(self, d)(known) for d in details)))
        return moves

    def _action(self, label: str, bindings: Any) -> str:
        kept = []
        for variable, value in bindings:
            question = f"obs('{label}, '{variable.getVarName()}, data({text(value)}))"
            if question not in self._kept:
                answer = self._try(question)
                self._kept[question] = text(reduced(answer)) if answer else ""
            kept += [self._kept[question]] * (":=" in self._kept[question])
        return f"{label}{{{' ; '.join(sorted(kept))}}}" if kept else label

    def enabled(self, number: int) -> tuple[str, ...]:
        """The labels of the rules that apply."""
        return self._enabled(self._terms[number])

    def _enabled(self, term: Any) -> tuple[str, ...]:
        if _UNLABELLED in self._labels:
            found = {rule.getLabel() or _UNLABELLED for *_, rule in term.apply(None)}
            return tuple(label for label in self._labels if label in found)
        return tuple(label for label in self._labels if next(term.apply(label), None))

    def observe(self, number: int) -> Any:
        """The listed propositions' truths; or the text of `obs` and its reward; or `enabled`."""
        term = self._terms[number]
        if self._obs is None:
            return tuple(ask(term) for ask in self._features) or self.enabled(number)
        return self._described(reduced(self._obs.makeTerm([term])))

    def _described(self, seen: Any) -> tuple[str, float]:
        if seen not in self._observed:
            if seen.symbol() == self._obs or re.search(r"\|=|\bobsUpto\(", text(seen)):
                raise RefusedError(
                    f"obs does not reduce{self._declared(seen)}. Each proposition needs an "
                    f"equation `= false [owise]`. Maude gives: {text(seen)}"
                )
            paid = self._reward and reduced(self._reward.makeTerm([seen]))
            if paid and not re.fullmatch(r"-?\d[\d.e+-]*", text(paid)):
                raise RefusedError(f"reward does not reduce{self._declared(paid)}: {text(paid)}")
            self._observed[seen] = text(seen), paid.toFloat() if paid else 0.0
        return self._observed[seen]

    def normal(self, source: str) -> str:
        """Any term, reduced."""
        return text(reduced(self._parse("the observation", source)))

    def confirm(self, path: list[tuple[str, str]]) -> None:
        """Replay a path from the initial term, with nothing remembered."""
        term = self._start
        for step, (label, wanted) in enumerate(path, 1):
            moves = term.apply(None if label == _UNLABELLED else label)
            term = next((each for each, *_ in moves if text(reduced(each)) == wanted), None)
            if term is None:
                raise RefusedError(f"Step {step} of the path does not replay: {label} to {wanted}.")
        if not self._is_goal(term):
            raise RefusedError(f"The path does not end in a goal, but in {text(term)}.")

    def search(self) -> str:
        """What Maude's own `search` command prints."""
        state = f"LABKIT:{self._kind}"
        wanted = (
            f"{state} such that {state} |= ({self._goal_text})" if self._goal else self._goal_text
        )
        arrow = "" if wanted.startswith(("=>*", "=>!")) else "=>*"
        self._command("set print format off")
        self._command(f"search [1] in {self._module} : {text(self._start)} {arrow} {wanted}")
        said = self._log.take()
        if found := re.search(r"Solution 1 \(state (\d+)\)", said):
            self._command(f"show path {found[1]}")
        return said + self._log.take()

    def _command(self, command: str) -> None:
        (file := self._log.path.with_name("command.maude")).write_text(f"{command} .\n", "utf-8")
        maude.load(str(file))


def serve(folder: Path) -> None:
    """Answer until stdin ends. A request that outlasts its timeout ends the process."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # or Maude might read a request as a command
    model = Model(Log(folder / "log"))
    faulthandler.enable()
    while requests.peek(1):
        name, arguments, timeout = pickle.load(requests)
        faulthandler.dump_traceback_later(timeout, exit=True)  # it needs no GIL, which Maude holds
        try:
            answer = True, getattr(model, name)(*arguments)
        except RefusedError as error:
            answer = False, str(error)
        faulthandler.cancel_dump_traceback_later()
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
    os._exit(0)  # freeing a million terms one by one would take seconds
