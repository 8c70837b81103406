"""VirtualTaobao, where an action is a vector and not an item. It shares the tracker, PPO and the tables."""

from recause.discovery import Registry
from recause.planning.policies.core import Policy

action_policies = Registry[Policy]("policy for continuous actions", __name__, "POLICIES")
