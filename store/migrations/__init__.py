"""All that is known of earlier formats. It is applied where a run is read, and changes no file.

| Module | Gives today's form of |
|---|---|
| `settings` | `config.toml` |
| `policies` | `policy.npz` and `best.npz` |
| `plans` | The plans in a simulator's policies up to format 4, which cannot be converted |
| `checkpoints` | Checkpoints, with the help of `models` for a simulator's model |
| `domains` | A domain, as earlier runs read it and digested it |
| `encoder` | The inputs of an options' network of format 2, whose weights cannot be converted |

A run that is resumed says that it is of today's format while its files are still the old ones. So
arrays are recognised by their names, and those of today's format pass through unchanged. The names
and numbers in these modules are those of the formats, and do not follow the code that learns.
"""
