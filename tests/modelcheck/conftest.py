import pytest

# A prelude and a model in the convention that AGCEL's users write to.
PRELUDE = """
fmod SATISFACTION is
  sorts State Prop .
  op _|=_ : State Prop -> Bool [frozen] .
endfm
fmod OBSERVATION is
  protecting META-LEVEL . protecting FLOAT . including SATISFACTION .
  sorts PropList FeatVec MDPState MDPAct Univ MDPActBinding MDPActBinding? MDPActBindings .
  subsort Prop < PropList .
  subsorts MDPActBinding < MDPActBinding? < MDPActBindings .
  op init : -> State .
  op nil : -> PropList .
  op _;_ : PropList PropList -> PropList [assoc id: nil] .
  op _:_ : Prop Bool -> FeatVec .
  op nil : -> FeatVec .
  op _,_ : FeatVec FeatVec -> FeatVec [assoc id: nil] .
  op <_> : FeatVec -> MDPState .
  op obs : State -> MDPState .
  op reward : MDPState -> Float .
  op obsUpto : State PropList -> FeatVec .
  eq obsUpto(S:State, nil) = nil .
  eq obsUpto(S:State, P:Prop ; L:PropList)
    = (P:Prop : (S:State |= P:Prop)), obsUpto(S:State, L:PropList) .
  op data : Universal -> Univ [poly(1)] .
  op _:=_ : Qid Univ -> MDPActBinding .
  op none : -> MDPActBinding? .
  op obs : Qid Qid Univ -> MDPActBinding? .
  eq obs(R:Qid, V:Qid, U:Univ) = none [owise] .
endfm
"""
STAIRS = """*** Climb to step 3. Près de la fin.
load ../the tools/tool2
mod STAIRS is
  including OBSERVATION .
  sort Conf . subsort Conf < State .
  op on : Nat -> Conf [ctor] .
  var N : Nat .
  eq init = on(0) .
  crl [up] : on(N) => on(s N) if N < 3 .
  rl [slip] : on(s N) => on(0) .
  op at : Nat Nat -> Prop .
  ops top goal : -> Prop .
  eq goal = top .
  eq on(N) |= at(0, N) = true .
  eq on(3) |= top = true .
  eq S:State |= P:Prop = false [owise] .
  eq obs(S:State) = < obsUpto(S:State, at(0, 1) ; at(0, 2) ; top) > .
  eq reward(< F:FeatVec, (top : true) >) = 1.0 .
  eq reward(M:MDPState) = 0.0 [owise] .
endm
"""


@pytest.fixture
def stairs(tmp_path):
    """Writes the model with some of its text replaced, and returns its path."""
    pytest.importorskip("maude", reason="Maude is not installed")

    def write(*changes, encoding="utf-8", newline="\n"):
        text = STAIRS
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        for name, source in (("the tools/tool2.maude", PRELUDE), ("modèles/my stairs.maude", text)):
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            path.write_text(source, encoding, newline=newline)
        return path

    return write
