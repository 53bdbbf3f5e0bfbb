"""Both packages from a git URL. It compiles the server again, so it is not in the default run."""

from installs import git_url, run_readme_example


def test_both_packages_from_git(tmp_path):
    url = git_url(tmp_path / "repository")
    run_readme_example(tmp_path, url, f"{url}#subdirectory=client/python")
