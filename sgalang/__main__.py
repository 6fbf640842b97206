from sgalang.cli.main import main

main()
