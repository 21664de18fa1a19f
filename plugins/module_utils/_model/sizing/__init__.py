"""The controller under a backlog: the test objects, the steps and the verdict."""
