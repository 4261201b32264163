"""Prints the components that the plugin at standard input seems to have, as JSON. None of its code runs."""

import ast
import json
import sys

ROLES = ("partitioner", "function", "mapper")


def first_line(node: ast.Module | ast.FunctionDef | ast.ClassDef) -> str:
    return (ast.get_docstring(node) or "").partition("\n")[0]


def role_of(decorator: ast.expr) -> str:
    called = decorator.func if isinstance(decorator, ast.Call) else decorator
    return ast.unparse(called).rpartition(".")[2]


def main() -> None:
    module = ast.parse(sys.stdin.buffer.read())
    components = [
        {"name": node.name, "role": role, "takes_batches": True, "about": first_line(node), "options": []}
        for node in module.body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        for role in map(role_of, node.decorator_list)
        if role in ROLES
    ]
    print(json.dumps({"version": "", "about": first_line(module), "components": components}))


if __name__ == "__main__":
    main()
