"""NEAT in JAX: networks that evolve their wiring along with their weights."""

from labkit.neat import runtime  # noqa: F401  # before anything starts JAX
from labkit.neat.cartpole import CartPole
from labkit.neat.fitting import FunctionFit
from labkit.neat.gym import Gym
from labkit.neat.gymnax import Gymnax
from labkit.neat.neat import NEAT
from labkit.neat.network import Network
from labkit.neat.problem import Fitness
from labkit.neat.substrate import Substrate

__all__ = ["NEAT", "CartPole", "Fitness", "FunctionFit", "Gym", "Gymnax", "Network", "Substrate"]
