"""Turns a neat-python config into a problem and settings, and notes what has no equivalent."""

import math
from typing import Any

from labkit.core.errors import InputError, suggest
from labkit.neat.config.reading import SECTIONS, ConfigFile
from labkit.neat.functions import NEAT_PYTHON_ACTIVATIONS
from labkit.neat.problems.episodes import Control
from labkit.neat.problems.jittable import Jittable
from labkit.neat.problems.problem import Fitness, Problem
from labkit.neat.settings import NEATSettings

# By neat-python's name, labkit's for the same function.
ACTIVATIONS = {
    "sigmoid": "sigmoid_5x",
    "tanh": "tanh_2.5x",
    "sin": "sin_5x",
    "gauss": "gauss_narrow",
    "exp": "exp_60",
    **{name: name for name in ("identity", "relu", "log", "abs")},
    **{name: name for name in NEAT_PYTHON_ACTIVATIONS if name.isalpha()},
}
AGGREGATIONS = {"maxabs": "largest"} | {n: n for n in ("sum", "product", "max", "min", "mean")}

_RENAMED = {
    "pop_size": "population",
    "seed": "seed",
    "node_add_prob": "add_node",
    "node_delete_prob": "delete_node",
    "conn_add_prob": "add_link",
    "conn_delete_prob": "delete_link",
    "weight_init_stdev": "new_weight_stdev",
    "weight_mutate_rate": "mutate_rate",
    "weight_mutate_power": "mutate_power",
    "weight_replace_rate": "replace_rate",
    "compatibility_threshold": "compatibility_threshold",
    "compatibility_disjoint_coefficient": "disjoint_coefficient",
    "compatibility_weight_coefficient": "weight_coefficient",
}

# What neat-python takes for a key that is left out.
_DEFAULTS: dict[str, Any] = {
    "no_fitness_termination": False,
    "initial_connection": ("unconnected", 1.0),
    "activation_default": None,
    "activation_options": ("sigmoid",),
    "aggregation_default": None,
    "aggregation_options": ("sum",),
    "species_fitness_func": "mean",
    "max_stagnation": 15,
    "species_elitism": 0,
    "elitism": 0,
    "survival_threshold": 0.2,
}
_EXPECTED = [*(key for key in _RENAMED if key != "seed"), "fitness_threshold", "feed_forward"]

# What labkit always does, and for each key the values that say the same.
_FIXED: dict[str, dict[str, tuple[Any, ...]]] = {
    "first weights and biases, and their replacements, are drawn from N(0, 1)": {
        **{f"{name}_init_mean": (0,) for name in ("weight", "bias")},
        **{f"{name}_init_stdev": (1,) for name in ("weight", "bias")},
        **{f"{name}_init_type": ("gaussian", "normal") for name in ("weight", "bias")},
    },
    "links are deleted, and never disabled": {
        "enabled_default": (True,),
        "enabled_mutate_rate": (0,),
        "enabled_rate_to_false_add": (0,),
        "enabled_rate_to_true_add": (0,),
        "compatibility_enable_penalty": (0,),
    },
    "each structural mutation gets one try of its own": {
        "single_structural_mutation": (False,),
        "structural_mutation_surer": (False, None),
    },
    "nodes count in the distance": {"compatibility_include_node_genes": (True,)},
    "the threshold stays as it is": {"target_num_species": (None,)},
    "a species is as fit as its best genome": {"species_fitness_func": ("max",)},
    "a species can shrink to one genome": {"min_species_size": (0, 1)},
    "quota= shares out the children": {"fitness_sharing": (), "spawn_method": ()},
    "parents are of one species": {"interspecies_crossover_prob": (0,)},
}


class Translation:
    """The `problem` and `settings` that a file comes to, with the user's `arguments` before it.

    `differences` has, for each thing that labkit does instead, the keys that say otherwise.
    """

    def __init__(self, file: ConfigFile, problem: Any, arguments: dict[str, Any]) -> None:
        self._file, self._values = file, _DEFAULTS | file.values
        self._arguments = NEATSettings.renamed(arguments)
        self.differences: dict[str, list[str]] = {}
        self.problem = self._problem(problem)
        self._found = {
            name: self._values[key]
            for key, name in _RENAMED.items()
            if self._values.get(key) is not None
        }
        self._ending()
        self._wiring()
        self._functions()
        self._numbers()
        self._responses()
        self._species()
        for instead, keys in _FIXED.items():
            self._expect(instead, **keys)
        self._note("there is no CTRNN", *(k for k in file.values if k.startswith("time_constant")))
        own = [f"[{section}]" for section in file.sections if section not in SECTIONS]
        self._note("its keys are read as those of the default classes", *own)
        missing = [key for key in _EXPECTED if key not in file.values]
        self._note("not in the file, so labkit's default holds", *missing)

    @property
    def settings(self) -> dict[str, Any]:
        """For `NEAT`."""
        return self._found | self._arguments

    @property
    def warning(self) -> str:
        """All differences as one message, which is empty if there are none."""
        lines = [f"\n- {', '.join(keys)}: {instead}." for instead, keys in self.differences.items()]
        title = f"{self._file.path}: these keys have no exact equivalent. In labkit:"
        return title + "".join(lines) if lines else ""

    def _note(self, instead: str, *keys: str) -> None:
        if keys:
            self.differences.setdefault(instead, []).extend(keys)

    def _expect(self, instead: str, /, **same: tuple[Any, ...]) -> None:
        """Note each key whose value is not among those that mean the `same` as labkit does."""
        values = self._values
        self._note(instead, *(k for k in same if k in values and values[k] not in same[k]))

    def _setting(self, name: str) -> Any:
        return self.settings.get(name, NEATSettings.model_fields[name].default)

    def _problem(self, given: Any) -> Problem:
        values = self._values
        if given is None or (callable(given) and not hasattr(given, "evaluate")):
            if missing := [key for key in ("num_inputs", "num_outputs") if key not in values]:
                raise InputError(f"{self._file.path} has no {missing[0]}. Add it, or a problem.")
            workers = self._arguments.pop("workers", 1)
            return Fitness(values["num_inputs"], values["num_outputs"], given, workers=workers)
        problem = given if isinstance(given, Problem) else Jittable(given)
        sizes = {"num_inputs": len(problem.input_names), "num_outputs": len(problem.output_names)}
        if isinstance(problem, Control):
            outputs = sizes.pop("num_outputs")
            self._expect(f"the environment's actions need {outputs}", num_outputs=(outputs,))
        for key, size in sizes.items():
            if values.get(key, size) != size:
                raise self._file.error(key, f"{key} is {values[key]}, but the problem has {size}.")
        return problem

    def _ending(self) -> None:
        threshold = self._values.get("fitness_threshold", math.inf)
        criterion = self._values.get("fitness_criterion", "max")
        if self._values["no_fitness_termination"] or threshold == math.inf:
            return
        if criterion == "max" and math.isfinite(threshold):
            self._found["target"] = threshold
            return
        figure = {"max": "best", "min": "least", "mean": "mean"}[criterion]
        self._note(
            "a higher fitness is better, and this threshold does not end the run. For that: "
            f"run(until=lambda generation: generation.{figure}_fitness >= {threshold})",
            "fitness_criterion",
            "fitness_threshold",
        )

    def _wiring(self) -> None:
        hidden = self._values.get("num_hidden", 0)
        is_recurrent = not self._values.get("feed_forward", True)
        self._found |= {"hidden_layers": (hidden,) if hidden else (), "recurrent": is_recurrent}
        if is_recurrent:
            self._found["sweeps"] = 1
            self._note(
                "a link from an output carries its value before the activation", "feed_forward"
            )
        scheme, share = self._values["initial_connection"]
        is_full = scheme.startswith(("full", "partial")) and share == 1
        if not is_full or is_recurrent or (hidden and scheme.endswith("_direct")):
            self._note(
                "each layer starts wired to all of the next, and to nothing else",
                "initial_connection",
            )

    def _choices(self, kind: str, known: dict[str, str]) -> tuple[str, tuple[str, ...]]:
        """labkit's names for a new node's function, and for all that a node can come to have."""
        default_key, key = f"{kind}_default", f"{kind}_options"
        default, names = self._values[default_key], self._values[key]
        if default and not self._values.get(f"{kind}_mutate_rate"):
            key, names = default_key, (default,)
        if "median" in names and len(set(names)) > 1:
            self._note("there is no median", key)
            names = tuple(name for name in names if name != "median")
        default = default or names[0]
        for where, name in [*((key, name) for name in names), (default_key, default)]:
            if name not in known:
                reason = f"labkit has no {kind} {name!r}, and takes none of your own."
                raise self._file.error(where, f"{reason} {suggest(name, known)}")
        return known[default], tuple(dict.fromkeys(known[name] for name in names))

    def _functions(self) -> None:
        output, activations = self._choices("activation", ACTIVATIONS)
        first, aggregations = self._choices("aggregation", AGGREGATIONS)
        self._found |= {"activations": activations, "aggregations": aggregations}
        choices = {"activation_mutate_rate": activations, "aggregation_mutate_rate": aggregations}
        rates = {key: self._values.get(key, 0) for key in choices if len(choices[key]) > 1}
        # A new node has no function until that mutates. With nothing to choose, it does so at once.
        if not rates or max(rates.values()):
            self._found["function_mutate_rate"] = max(rates.values(), default=1.0)
        rate = self._setting("function_mutate_rate")
        differing = [key for key in rates if rates[key] != rate]
        self._note(f"activations and aggregations mutate at one rate, {rate}", *differing)

        keys = ["activation_default"]
        if {first, *aggregations} != {"sum"}:
            keys.append("aggregation_default")
        when = "in the next generation" if rate == 1 else "when they mutate"
        self._note(
            f"a node that splits a link starts as a plain sum with no bias, and draws its "
            f"functions {when}",
            *keys,
        )
        drawn = {"aggregation_default": {first, *aggregations}}
        if self._setting("hidden_layers"):
            drawn["activation_default"] = {output, *activations}
        self._note(
            "the first generation's nodes draw their functions from the options",
            *(key for key, names in drawn.items() if self._values[key] and len(names) > 1),
        )
        if "product" in aggregations:
            self._note("the product of no links is 0", "aggregation_options")

        # A problem that reads the outputs itself relies on their range.
        fitting = ("identity", "sigmoid") if output == "sigmoid_5x" else ("identity",)
        if isinstance(self.problem, Control) or self.problem.output not in fitting:
            self._note("the outputs keep the problem's own function", "activation_default")
        else:
            self._found["output"] = output
            if {output, *activations} != {output}:
                self._note(f"the outputs' activation stays {output}", "activation_options")

    def _numbers(self) -> None:
        """Weights set the rates and the limit, which labkit has once for all evolved numbers."""
        values = self._values
        if "weight_max_value" in values:
            self._found["max_value"] = min(max(1.0, values["weight_max_value"]), 1e6)
        if "replace_rate" in self._found:  # where the two overlap, neat-python takes the step
            rest = 1 - self._found.get("mutate_rate", 0)
            self._found["replace_rate"] = min(self._found["replace_rate"], rest)
        self._like_weights("weight")
        self._like_weights("bias")

    def _like_weights(self, attribute: str) -> None:
        limit = self._setting("max_value")
        limits = {f"{attribute}_max_value": (limit,), f"{attribute}_min_value": (-limit,)}
        self._expect(f"all numbers stay within ±{limit:g}", **limits)
        rates = {
            f"{attribute}_{name}": (self._values.get(f"weight_{name}", self._setting(name)),)
            for name in ("mutate_rate", "mutate_power", "replace_rate")
        }
        self._expect("all numbers mutate as the weights do", **rates)

    def _responses(self) -> None:
        rate, power, replaced, stdev = (
            self._values.get(f"response_{name}", 0)
            for name in ("mutate_rate", "mutate_power", "replace_rate", "init_stdev")
        )
        self._found["response"] = bool(rate and power) or bool(replaced and stdev)
        self._expect("responses start at 1", response_init_mean=(1,), response_init_stdev=(0,))
        if self._found["response"]:
            self._like_weights("response")
            self._expect(
                "a response is replaced from N(1, 1)",
                response_init_stdev=(1,),
                response_init_type=("gaussian", "normal"),
            )

    def _species(self) -> None:
        values, most = self._values, self._setting("max_species")
        self._found |= {
            # neat-python removes a species at this count, and labkit beyond it.
            "max_stagnation": min(max(values["max_stagnation"] - 1, 0), 2**24),
            "species_elitism": min(max(values["species_elitism"], 1), 256),
            "elites": min(values["elitism"], 2**24),
            "survival_threshold": max(values["survival_threshold"], 1e-9),  # two breed in any case
            "quota": "fitness",  # the nearer to neat-python's
        }
        self._note(f"there are at most max_species={most} species", "compatibility_threshold")
        if values["elitism"]:
            self._note("at most half of a species are elites", "elitism")
        if not values["max_stagnation"]:
            self._note("a species gets one generation to improve", "max_stagnation")
        if not values["species_elitism"]:
            self._note("the best species never dies", "species_elitism", "reset_on_extinction")
        if values.get("target_num_species") is not None:
            steering = [key for key in values if key.startswith("threshold_")]
            self._note("the threshold stays as it is", *steering)
        self._expect(
            "excess genes count as disjoint",
            compatibility_excess_coefficient=(None, self._setting("disjoint_coefficient")),
        )
