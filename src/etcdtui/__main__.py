from etcdtui.cli.main import main

main()
