"""Writing a run's rules for other tools.

`operators` restates the rules with their variables spelled out. `records` writes those as JSON, and
`pddl` as a planning domain with problems, for which `values` turns features into facts and `names`
finds words that the language allows.
"""

from .files import FORMATS, Exported, export

__all__ = ["FORMATS", "Exported", "export"]
