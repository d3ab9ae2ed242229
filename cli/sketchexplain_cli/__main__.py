from sketchexplain_cli.main import main

main(prog_name="sketchexplain")
