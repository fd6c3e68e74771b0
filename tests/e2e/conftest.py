from tests.support.fake_github.action import rig  # noqa: F401
