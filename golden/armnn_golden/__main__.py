"""python -m armnn_golden"""

from armnn_golden.cli import main

main(prog_name="armnn-golden")
