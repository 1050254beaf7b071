from ltlab.cli import main

main()
