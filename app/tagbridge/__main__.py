from tagbridge.cli import main

main()
