from geodb.cli import main

main()
