"""Prints docs/reference/coverage.md."""

import sys

from armnn_generator.coverage.page import coverage_page

sys.stdout.write(coverage_page())
