import pytest

pytest.register_assert_rewrite("tests.vet.marked")
