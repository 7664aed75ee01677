"""Whether a change to the rules tightens or loosens them. Whatever is not provably tighter or equal loosens."""

from tailplane.rules.compare.differences import Comparison
from tailplane.rules.compare.rule_sets import compare_narrowings, compare_rules

__all__ = ["Comparison", "compare_narrowings", "compare_rules"]
