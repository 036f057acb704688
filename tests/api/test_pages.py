import pytest

from support.service import Client, serving


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as admin, Client(admin.address, headers={}) as visitor:
        yield visitor


def test_the_pages_own_files_are_open_under_a_strict_policy(visitor):
    for path, kind in ("/", "text/html"), ("/dashboard/pages/live.js", "text/javascript"):
        reply = visitor.get(path).raise_for_status()
        assert reply.headers["content-type"].startswith(kind)
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert "unsafe" not in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    "path", ["/dashboard/..%2Fpages.py", "/dashboard/%2e%2e/%2e%2e/cameras", "/dashboard/"]
)
def test_nothing_else_is_open_by_way_of_them(visitor, path):
    assert visitor.get(path).status_code == 401
