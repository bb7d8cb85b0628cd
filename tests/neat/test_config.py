"""`NEAT.from_config`, against the file read by eye and by neat-python."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from labkit.core.errors import InputError
from labkit.neat import NEAT, CartPole, FunctionFit
from labkit.neat.config.reading import KEYS, read_file
from labkit.neat.config.translation import Translation

CONFIG = Path(__file__).parents[2] / "docs/xor.config"
TEXT = CONFIG.read_text("utf-8")
XOR = [((0, 0), 0), ((0, 1), 1), ((1, 0), 1), ((1, 1), 0)]

pytestmark = pytest.mark.filterwarnings("ignore:.*no exact equivalent")


def xor(network):
    return 4 - sum((network.activate(x)[0] - y) ** 2 for x, y in XOR)


def line_of(key):
    return next(n for n, line in enumerate(TEXT.splitlines(), 1) if line.startswith(f"{key} "))


@pytest.fixture
def edited(tmp_path):
    def write(**values):
        """The file with other values. A key that it lacks is added, and None drops one."""
        lines = [line for line in TEXT.splitlines() if line.split(" ")[0] not in values]
        lines += [f"{key} = {value}" for key, value in values.items() if value is not None]
        (path := tmp_path / "config").write_text("\n".join(lines), "utf-8")
        return path

    return write


def translated(path, problem=None):
    return Translation(read_file(path), problem, {})


def test_the_settings_are_the_files():
    assert translated(CONFIG).settings == {
        "population": 150,
        "target": 3.9,
        "hidden_layers": (),
        "recurrent": False,
        "activations": ("sigmoid_5x",),
        "output": "sigmoid_5x",
        "aggregations": ("sum",),
        "function_mutate_rate": 1.0,
        "response": False,
        "add_node": 0.2,
        "delete_node": 0.2,
        "add_link": 0.5,
        "delete_link": 0.5,
        "new_weight_stdev": 1.0,
        "mutate_rate": 0.8,
        "mutate_power": 0.5,
        "replace_rate": 0.1,
        "max_value": 30.0,
        "compatibility_threshold": 3.0,
        "disjoint_coefficient": 1.0,
        "weight_coefficient": 0.5,
        "max_stagnation": 19,
        "species_elitism": 2,
        "elites": 2,
        "survival_threshold": 0.2,
        "quota": "fitness",
    }


def test_xor_is_solved_with_a_plain_function():
    run = NEAT.from_config(CONFIG, xor).run(300)
    assert run.done and xor(run.champion) == pytest.approx(run.champion.fitness)
    assert [round(run.champion.activate(x)[0]) for x, _ in XOR] == [0, 1, 1, 0]


def test_ask_and_tell_and_workers_evolve_as_the_function_does():
    called, told = NEAT.from_config(CONFIG, xor, seed=4).run(3), NEAT.from_config(CONFIG, seed=4)
    for _ in range(3):
        told.tell([xor(network) for network in told.ask()])
    with ThreadPoolExecutor(2) as threads:
        spread = NEAT.from_config(CONFIG, xor, seed=4, workers=threads).run(3)
    assert told.record(3) == called.record(3) == spread.record(3)


def test_one_warning_lists_what_differs():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        NEAT.from_config(CONFIG)
    (warning,) = caught
    assert warning.filename == __file__
    assert "enabled_mutate_rate: links are deleted" in str(warning.message)
    assert "bias_mutate_rate: all numbers mutate as the weights do" in str(warning.message)
    assert "pop_size" not in str(warning.message)


# For each key, a value that neither the file nor labkit has. Numbers that are left out get 0.37.
OTHER = {
    "fitness_criterion": "mean",
    "no_fitness_termination": True,
    "feed_forward": False,
    "initial_connection": "partial_direct 0.5",
    "single_structural_mutation": True,
    "structural_mutation_surer": True,
    "enabled_default": False,
    "compatibility_include_node_genes": False,
    "species_fitness_func": "median",
    "fitness_sharing": "canonical",
    "spawn_method": "proportional",
    "activation_default": "relu",
    "aggregation_default": "max",
    **{key: "uniform" for key in KEYS if key.endswith("init_type")},
    **dict.fromkeys(["pop_size", "seed", "num_inputs", "num_outputs", "num_hidden"], 7),
    **dict.fromkeys(["max_stagnation", "species_elitism", "elitism", "min_species_size"], 7),
    "target_num_species": 7,
    "reset_on_extinction": True,
    "activation_options": "relu tanh abs",
    "aggregation_options": "max min mean",
}
# Under these, the keys that would otherwise do nothing in neat-python either come into play.
LIVELY = {
    "activation_options": "sigmoid gauss",
    "aggregation_options": "sum product",
    "activation_mutate_rate": 0.1,
    "aggregation_mutate_rate": 0.1,
    "response_mutate_rate": 0.8,
    "response_mutate_power": 0.5,
    "species_elitism": 0,
    "target_num_species": 3,
}

ONLY_LISTED = {key for key in KEYS if key.startswith(("response_", "time_constant_", "enabled_"))}
ONLY_LISTED |= {
    *("reset_on_extinction", "initial_connection", "aggregation_default"),
    *("bias_init_mean", "bias_init_stdev", "bias_init_type", "bias_max_value", "bias_min_value"),
    *("bias_mutate_power", "bias_mutate_rate", "bias_replace_rate"),
    *("weight_init_mean", "weight_init_type", "weight_min_value"),
    *("single_structural_mutation", "structural_mutation_surer", "interspecies_crossover_prob"),
    *("compatibility_excess_coefficient", "compatibility_include_node_genes"),
    *("compatibility_enable_penalty", "target_num_species", "threshold_adjust_rate"),
    *("threshold_min", "threshold_max", "species_fitness_func", "min_species_size"),
    *("fitness_sharing", "spawn_method"),
}


@pytest.mark.parametrize("key", KEYS)
def test_every_key_is_honoured_or_listed(key, edited):
    def outcome(translation):
        problem = translation.problem
        return translation.settings, problem.input_names, problem.output_names

    before = translated(edited(**LIVELY))
    after = translated(edited(**LIVELY | {key: OTHER.get(key, 0.37)}))
    listed = [each for keys in after.differences.values() for each in keys]
    assert (outcome(after) != outcome(before)) == (key not in ONLY_LISTED)
    assert key in listed or key not in ONLY_LISTED
    NEAT.Settings.check("NEAT", after.settings)


def test_it_knows_every_key_of_neat_pythons_and_reads_the_same_values():
    neat = pytest.importorskip("neat", reason="neat-python is not installed")
    kinds = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    config = neat.Config(neat.DefaultGenome, *kinds, str(CONFIG))
    parts = [each for name, each in vars(config).items() if name.endswith("_config")]
    theirs = {key.name: getattr(part, key.name) for part in parts for key in part._params}
    theirs |= {key.name: getattr(config, key.name) for key in config._Config__params}
    assert set(theirs) <= set(KEYS)
    for key, value in read_file(CONFIG).values.items():
        own = {"initial_connection": "full", "enabled_default": "True"}.get(key, value)
        assert theirs[key] == (list(own) if isinstance(own, tuple) else own), key


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace(" = ", ": ").encode(),
        TEXT.replace("pop_size", "POP_SIZE").replace("True", "yes").encode(),
        TEXT.replace("150", "150  # or more ; who knows").encode(),
        "\n".join(" " * n + line for n, line in enumerate(TEXT.splitlines())).encode(),
    ],
    ids=["CRLF", "BOM", "colons", "capitals", "comments", "indents"],
)
def test_it_reads_the_file_as_people_write_it(saved, tmp_path):
    (path := tmp_path / "config").write_bytes(saved)
    assert translated(path).settings == translated(CONFIG).settings


@pytest.mark.parametrize(
    ("key", "line", "words"),
    [
        ("conn_add_prob", "con_add_prob = 0.5", "Did you mean 'conn_add_prob'"),
        ("pop_size", "pop_size = many", "pop_size cannot be 'many'"),
        ("conn_add_prob", "conn_add_prob = 0,5", "cannot be '0,5'"),
        ("conn_add_prob", "node_add_prob = 0.5", "set twice"),
        ("conn_add_prob", "conn_add_prob 0.5", "key = value"),
        ("initial_connection", "initial_connection = partial", "a number from 0 to 1"),
        ("activation_default", "activation_default = my_sinc", "no activation 'my_sinc'"),
    ],
)
def test_an_error_names_its_line(key, line, words, tmp_path):
    lines = TEXT.splitlines()
    lines[line_of(key) - 1] = line
    (path := tmp_path / "config").write_text("\n".join(lines), "utf-8")
    with pytest.raises(InputError, match=f"line {line_of(key)}: .*{words}"):
        NEAT.from_config(path)


def test_a_key_may_be_in_two_sections_with_one_value(tmp_path):
    (path := tmp_path / "config").write_text(TEXT + "compatibility_threshold = 3", "utf-8")
    assert translated(path).settings == translated(CONFIG).settings
    path.write_text(TEXT + "compatibility_threshold = 4", "utf-8")
    with pytest.raises(InputError, match=r"another value in \[DefaultReproduction"):
        read_file(path)


def test_values_that_leave_a_choice_open_or_switch_species_off(edited):
    path = edited(activation_default="none", enabled_default="None", compatibility_threshold="inf")
    settings = NEAT.Settings.check("NEAT", translated(path).settings)
    assert (settings.output, settings.compatibility_threshold) == ("sigmoid_5x", 1e6)
    with pytest.raises(InputError, match="weight_max_value cannot be 'nan'"):
        read_file(edited(weight_max_value="nan"))


def test_first_nodes_that_do_not_get_the_default_function_are_listed(edited):
    instead = "the first generation's nodes draw their functions from the options"
    assert instead not in translated(edited(num_hidden=3)).differences
    assert translated(edited(**LIVELY)).differences[instead] == ["aggregation_default"]
    assert "activation_default" in translated(edited(**LIVELY, num_hidden=3)).differences[instead]


def test_a_problem_must_fit_the_file(edited):
    assert NEAT.from_config(CONFIG, FunctionFit.xor(), population=20).settings.population == 20
    with pytest.raises(InputError, match=f"line {line_of('num_inputs')}: .*the problem has 4"):
        NEAT.from_config(CONFIG, CartPole())
    with pytest.raises(InputError, match="has no num_inputs"):
        NEAT.from_config(edited(num_inputs=None))
    with pytest.raises(InputError, match="eval_genomes"):
        NEAT.from_config(CONFIG, lambda genomes, config: None)
