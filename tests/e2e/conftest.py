from tests.support.github_server_action import rig  # noqa: F401
