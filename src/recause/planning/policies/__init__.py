"""The policies. Each file here lists its `POLICIES`."""

from recause.discovery import Registry
from recause.planning.policies.core import Policy

policies = Registry[Policy]("policy", __name__, "POLICIES")
