"""Which values are masked in which kind of file. In each text, «these marks» surround exactly what is masked."""

import re

import pytest

from antemortem_action.masking import MASK, mask_file

# Made-up passwords of every shape. In configuration, the shape must not matter.
PASSWORDS = [
    "Winter2027Rocks",
    "k9$Lm2&xQ",
    "my_db_pw",
    "sunshine",
    "83920174",
    "p@ss.w0rd!",
    "Zürich-9",
    "a8Fk2/Lq+7w==",
]
LAYOUTS = [
    ("compose.yml", "environment:\n  POSTGRES_PASSWORD: §\n  TZ: UTC"),
    ("compose.yml", "environment:\r\n  - DB_PASS=§\r\n  - TZ=UTC"),
    ("compose.yml", 'environment:\n  - "DB_PASS=§"'),
    ("compose.yml", "command: redis-server --requirepass § --save 60"),
    ("compose.yml", 'command: ["redis-server", "--requirepass", "§"]'),
    ("compose.yml", "  DB_PASSWORD: ${DB_PASSWORD:-§}"),
    ("pod.yaml", "env:\n  - name: DB_PASSWORD\n    value: §\n  - name: MODE\n    value: fast"),
    ("pod.yaml", 'env:\n  - value: "§"\n    name: DB_PASSWORD'),
    ("pod.yaml", "env:\n  - {name: DB_PASSWORD, value: §}"),
    ("pod.yaml", "args:\n  - --db-password\n  - §\n  - --verbose"),
    ("db.yaml", "kind: Secret\ndata:\n  dsn: §\ntype: Opaque\n---\nkind: ConfigMap\ndata:\n  mode: fast"),
    ("db.yaml", 'stringData:\n  app.conf: |\n    §\n  other: "§"\nkind: Secret'),
    ("db.json", '{\n  "kind": "Secret",\n  "data": {\n    "dsn": "§"\n  }\n}'),
    ("app.yml", "password: |\n  §\n  §\nport: 5432"),
    ("app.yml", "password: >-\n  §\nport: 5432"),
    ("app.yml", "password:\n  §\nport: 5432"),
    ("app.yml", "api_keys:\n  - §\n  - '§'\nport: 5432"),
    ("app.yml", "password: &shared § # Rotated yearly"),
    ("app.yml", "db: {user: app, password: §, port: 5432}"),
    ("app.yml", "secrets:\n  stripe: §\nport: 5432"),
    ("app.properties", "spring.datasource.password=§\nserver.port=8080"),
    ("app.ini", "[smtp]\npass = §"),
    ("app.toml", 'password = """§"""'),
    ("app.json", '{"db": {"password": "§", "port": 5432}}'),
    ("app.json", '{"Main": "Server=db;User Id=sa;Password=§;Encrypt=true"}'),
    ("task.json", '[{"name": "DB_PASSWORD", "value": "§"}]'),
    ("task.json", '[{"value":"80"},{"type":"plain","value":"§","name":"DB_PASSWORD"}]'),
    ("task.json", '{\r\n  "value": "§",\r\n  "name": "DB_PASSWORD"\r\n}'),
    ("stack.yml", "- Value: §\n  Name: DB_PASSWORD"),
    ("pod.yaml", "env:\n  - {value: §, name: DB_PASSWORD}"),
    ("main.tf", 'env {\n  value = "§"\n  name  = "DB_PASSWORD"\n}'),
    ("main.tf", 'env {\n  name  = "DB_PASSWORD"\n  value = "§"\n}'),
    ("main.tf", 'variable "db_password" {\n  type    = string\n  default = "§"\n}'),
    ("main.tf", 'variable "db_password" { default = "§" }'),
    ("main.tf", 'master_password = "§"'),
    ("settings.xml", "<server><password>§</password></server>"),
    ("web.config", '<add key="ApiKey" value="§" />'),
    ("web.config", '<add value="§" key="ApiKey" />'),
    ("Info.plist", "<key>ApiKey</key>\n<string>§</string>"),
    ("Dockerfile", "ENV API_KEY §"),
    ("Dockerfile", "ENV MODE=fast DB_PASSWORD=§ TZ=UTC"),
    ("redis.conf", "requirepass §"),
    ("deploy.sh", "export DB_PASS='§'"),
    ("deploy.sh", "mysql -u root -p'§' shop"),
    (".env.example", "SMTP_PASSWORD=§"),
    ("init.sql", "CREATE ROLE app WITH PASSWORD '§';"),
    ("init.sql", "CREATE USER 'app'@'%' IDENTIFIED BY '§';"),
    ("wp-config.php", "define('DB_PASSWORD', '§');"),
    ("settings.py", "DATABASES = {'default': {'PASSWORD': '§'}}"),
    ("settings.py", 'DB_PASS = "§"'),
    ("settings.py", 'SECRET_KEY = os.environ.get("SECRET_KEY", "§")'),
    ("wp-config.php", "define( 'DB_PASSWORD',   '§' );"),
    ("build.gradle", 'storePassword "§"'),
    ("wifi.h", '#define WIFI_PASSWORD "§"'),
    ("AndroidManifest.xml", '<meta-data android:name="com.shop.API_KEY"\n  android:value="§" />'),
    ("strings.xml", '<string name="client_token" translatable="false">§</string>'),
    ("compose.yml", 'test: ["CMD", "mysqladmin", "ping", "-p§"]'),
    ("pod.yaml", "- name: SMTP_PASS\n  # For now\n  value: §"),
    ("main.tf", 'variable "api_key" {\n  description = "For ${var.x}"\n  default = "§"\n}'),
    ("main.tf", 'name = "/prod/db/password"\ntype = "SecureString"\nvalue = "§"'),
    ("parameters.json", '"adminPassword": {\n  "value": "§"\n}'),
    ("Pulumi.prod.yaml", "config:\n  shop:dbPassword: §"),
    ("grafana.ini", ";admin_password = §"),
    ("site.conf", 'proxy_set_header X-Api-Key "§";'),
    ("sign.sh", "keytool -storepass § -alias a\nopenssl rsa -passin pass:§\naws configure set secret_access_key §"),
    ("setup.ps1", 'ConvertTo-SecureString "§" -AsPlainText'),
    ("init.sql", "CREATE LOGIN app WITH PASSWORD = N'§';"),
    ("app.py", 'connect("host=db user=app password=§")'),
    ("runbook.md", "    export DB_PASSWORD=§"),
    ("auth.ts", "jwt.sign(payload, '§')"),
    ("pod.yaml", "- name: SIGNING_KEY\n  value: >-\n    §\n- name: MODE"),
    ("app.yml", "- password: |\n    §\n  port: 5432"),
    ("deploy.sh", 'echo "§" | docker login -u ci --password-stdin'),
    ("core.py", 'jwt_secret: SecretStr = SecretStr("§")'),
    ("Db.java", 'DriverManager.getConnection(url, "app", "§");'),
    ("ci.yml", "SONAR_LOGIN: §"),
    ("db.js", 'const password = process.env.DB_PASSWORD || "§";'),
    ("Db.java", 'source.setPassword("§");'),
    ("appsettings.json", '"Jwt": {\n  "Issuer": "shop",\n  "Key": "§"\n}'),
    ("users.acl.conf", "user worker on >§ ~* +@all"),
    ("setup.bat", "setx API_KEY §"),
    ("sys.config", '[{default_pass, <<"§">>}].'),
    ("build.gradle", r'buildConfigField "String", "MAPS_API_KEY", "\"§\""'),
    (".yarnrc.yml", 'npmAuthIdent: "§"'),
    (".bundle/config", 'BUNDLE_GEMS__EXAMPLE__COM: "ci:§"'),
    ("accounts.csv", 'user,password,role\nops,§,admin\n"Doe, J","§",\nguest,,none'),
    ("accounts.csv", '"user";"API key"\nops;§'),
    ("compose.yml", 'test: ["CMD", "redis-cli", "-a", "§", "ping"]'),
    ("deploy.sh", "docker login example.com \\\n  -u ci \\\n  -p §"),
    ("ci.yml", "- run: dotnet nuget push a.nupkg -k § -s feed\n- run: twine upload -u ci -p § dist/*"),
    ("ci.yml", "- lftp -u deploy,§ ftp.example.com"),
    ("sign.bat", "signtool sign /f cert.pfx /p § app.exe"),
    ("setup.sh", "rabbitmqctl add_user app §"),
    ("Mail.java", 'new PasswordAuthentication(user, "§");'),
    ("Seed.cs", 'await userManager.CreateAsync(admin, "§");'),
    ("Auth.cs", 'new SymmetricSecurityKey(Encoding.UTF8.GetBytes("§"));'),
    ("seed.py", 'User.objects.create_superuser("ops", "ops@example.com", "§")'),
    ("db.js", "new Sequelize(\n  'shop',\n  'root',\n  '§',\n  {host}\n);\ndb.auth('ops', '§');"),
    ("db.php", "mysqli_connect($host, 'root', '§', 'shop');\nnew PDO('mysql:host=db;dbname=shop', 'root', '§');"),
]  # fmt: skip
MASKED = [
    ("app.yml", "passphrase: «correct horse battery staple»"),
    ("app.env.example", "DB_PASSWORD=«correct horse battery staple»"),
    ("app.yml", "password: «$ecret99»"),
    ("app.yml", "password: «(k2#x9!q)»"),
    ("app.yml", "jwt:\n  secret: «test secret»"),
    ("app.json", '{\n  "password": «839201»,\n  "requirePassword": false,\n  "token": {"ttl": 5}\n}'),
    ("settings.py", "SECRET_KEY = '«django-insecure-7w#k2(x@q!9z$e+m^r4&t_y=u8)i0o-p5a*s1d%f6g3h»'"),
    ("settings.py", 'PASSPHRASE = "«correct horse battery staple»"'),
    ("settings.py", 'SECRET_KEY = (\n    "«k2x9q7w4e1r8»"\n    "«t5y2u9i6o3p0»"\n)'),
    ("chart/templates/secret.yaml", "kind: Secret\ndata:\n  a: {{ .Values.a | b64enc }}\n  b: «aHVudGVyMg==»"),
    ("secrets/rotate.sh", 'NEW_PASSWORD=$(openssl rand -hex 16)\nPGPASSWORD=«sunshine» psql -c "select 1"'),
    ("ci.yml", "run: |\n  PGPASSWORD=«sunshine» psql -f drop.sql"),
    ("init.sql", "CREATE USER app IDENTIFIED BY «sunshine»;"),
    ("consul.hcl", 'encrypt = "«' + "a8Fk2Lq7" * 4 + '=»"'),
    ("app.service", 'Environment="DB_PASSWORD=«correct horse battery staple»" "TZ=UTC"'),
    ("compose.yml", "- 'DB_PASSWORD=«correct horse battery staple»'"),
    ("router.cfg", "enable secret 0 «maple_711»\nusername ops password «Otter2027»\ntacacs-server key «Gecko5245»"),
    ("ks.cfg", "rootpw --plaintext «maple_711»"),
    ("snmpd.conf", "rocommunity «Otter2027» 10.0.0.0/8"),
    ("cloud-init.yaml", "chpasswd:\n  list: |\n    root:«Otter2027»"),
    ("deploy.sh", "TOKEN=«sunshine»;rm -rf data"),
    ("src/.env.ts", 'export const STRIPE = "«9f8a7b6c5d4e3f2a1b0c»";'),
    ("mail.js", "auth: { user: 'bot', pass: '«qwfp gjlu yars tdhn»' }"),
]
READABLE = [
    ("commands.json", '{"usage": "serve [--token TEXT] [--pass TEXT] --api-key KEY"}'),
    ("settings.py", 'PASSWORD_HASHER = "pbkdf2_sha256"'),
    ("settings.py", 'PASSWORD_HASHER = "unsalted_md5"'),
    ("settings.py", "password_ttl=86400*365*days"),
    ("settings.py", 'PASSWORD_REGEX = "^[a-z]+$"'),
    ("settings.py", 'TOKEN_ALGORITHM = "HS256"\nPASSWORD_FIELD = "password1"\nSECRET_KEY = os.environ["SECRET_KEY"]'),
    ("settings.py", "if token:\n    drop_tables()"),
    ("login.py", 'word = getpass("Password: ")\nquery = "password=" + word + "&user=" + user'),
    ("load.py", '"""Loads the library identified by \'name\'."""'),
    ("min.js", "a={month:!0,password:!0,range:!0,url2:!0}"),
    ("app.yml", "password_hasher: argon2id\ntoken_ttl: 3600\npassword_min_length: 12\nexistingSecret: db-login"),
    ("app.yml", "password: ${DB_PASSWORD}\ntoken: ${{ secrets.TOKEN }}\nsecret: '{{ vault_secret }}'\napi_key: null"),
    ("ci.yml", "permissions:\n  id-token: write\nsecrets: inherit"),
    ("compose.yml", "secrets:\n  - db_password\n  - source: api\nx:\n  secrets:\n    db:\n      file: ./db.txt"),
    ("pod.yaml", "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password"),
    ("pod.yaml", "- name: MODE\n  value: fast\n- name: DB_PASSWORD\n  valueFrom: {}"),
    ("task.json", '[{"name": "MODE", "value": "fastest"}, {"type": "plain", "name": "DB_PASSWORD"}]'),
    ("main.tf", 'env {\n  value = var.db_password\n  name  = "DB_PASSWORD"\n}'),
    ("api.yaml", "password:\n  type: string\n  description: Must be a valid\n    secret key."),
    ("package.json", '{"scripts": {"reset-password": "node scripts/reset.js"}}'),
    ("app.yml", "commit: " + "9f8a7b6c" * 5 + "\nchecksum: " + "a8Fk2Lq7" * 4),
    ("main.tf", "password = var.db_password\nsecret = random_password.db.result"),
    ("start.sh", 'PASSWORD="$(</run/secrets/db)"'),
    (".env.sample", "# See https://docs.example.com/s/hosting/slack-G2mc8DOJHk"),
    ("app.yml", "help: The password recovery page, and the secret rotation job"),
    ("usage.csv", "key,tokens,token\nhome.title,1200,the"),
    ("nginx.conf", "proxy_pass http://app:8000;"),
    ("deploy.sh", 'PASSWORD="$(curl -s vault/db | sh)"\nTOKEN=$1\ndocker login --password-stdin example.com'),
    ("locales/fi.json", '{"password": "Salasana", "api_key": "API-avain (V2)"}'),
    ("page.html", '<a data-create-key="api_key">Create</a>'),
    ("login.py", "connect(host=host, password=password)\nlogin(user=user, password=given)"),
    ("web/de-DE.json", '{"password": "geheimes Wort"}'),
    ("README", 'api_key=os.environ.get("API_KEY")'),
    ("run.sh", "docker run --name mongo \\\n  -p 27017:27017 mongo\ndocker login example.com\nmkdir -p build"),
    ("db.php", "new PDO($dsn, 'root', $password);\nmysqli_connect('db', 'root', '', 'shop');"),
]


def check(path, marked):
    masked = mask_file(path, re.sub("[«»]", "", marked))
    assert masked.text == re.sub("«.*?»", MASK, marked)
    assert [value for line in masked.secrets.values() for value in line] == re.findall("«(.*?)»", marked)


@pytest.mark.parametrize(("path", "layout"), LAYOUTS)
def test_a_password_is_masked_whatever_it_looks_like(path, layout):
    for password in PASSWORDS:
        marked = layout.replace("§", f"«{password}»")
        check(path, marked)
        check(path, re.sub("\r?\n", "\r\n", marked + "\n"))


@pytest.mark.parametrize(("path", "marked"), MASKED)
def test_a_value_is_masked_whole_and_alone(path, marked):
    check(path, marked)


@pytest.mark.parametrize(("path", "text"), READABLE)
def test_settings_references_and_commands_stay_readable(path, text):
    check(path, text)
