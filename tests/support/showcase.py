"""The vault, with markup for a key. `$VAULT_DRAWS` says how it draws itself, if at all."""

import os

import numpy as np
from gymnasium import spaces
from vault import Vault

from tapm.envs import from_simulator

KEY_NAME = '<img src=x onerror="alert(1)">&'


class Showcase(Vault):
    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode, self.draws = render_mode, os.environ.get("VAULT_DRAWS", "")
        self.metadata = {"render_modes": ["rgb_array", "ansi"] if self.draws else []}
        self.observation_space = spaces.Dict({KEY_NAME: self.observation_space})

    def observation(self):
        return {KEY_NAME: super().observation()}

    def render(self):
        if self.draws == "crash":
            os._exit(1)
        if self.render_mode == "ansi":
            return f"<b>\x1b[41mhand {self.hand}\x1b[0m</b>"
        if self.draws == "text":
            raise ImportError("No module named 'pygame'")
        return np.full((8, 8, 3), 255 * self.hand, np.uint8)


def showcase():
    return from_simulator(Showcase, max_steps=100, name="showcase")
