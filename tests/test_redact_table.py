"""Invented secrets and their look-alikes. In a secret's line, ⟦ ⟧ marks exactly what is masked."""

import random
import re
import string

import pytest

from deja.redact import redact, vendors

_random = random.Random(7)


def fake(length, alphabet=string.ascii_letters + string.digits):
    """Tokens are made at run time, so that no file holds one for a secret scanner to find."""
    return "".join(_random.choices(alphabet, k=length))


def hexadecimal(length):
    return fake(length, "0123456789abcdef")


def begin(kind):
    return f"-----BEGIN {kind}PRIVATE " + "KEY-----"


def end(kind):
    return begin(kind).replace("BEGIN", "END")


def lines(block):
    """One case a line. RANDOM and HEX stand for a token, and ⏎ for a line break."""
    block = block.replace("RANDOM", fake(32)).replace("HEX", hexadecimal(40))
    return [line.replace("⏎", "\n") for line in block.strip().splitlines() if line]


def body(prefix):
    if prefix in ("AKIA", "ASIA", "ABIA", "ACCA"):
        return fake(16, string.ascii_uppercase + "234567")
    if prefix in ("SG.", "eyJ"):
        return f"{fake(22)}.{fake(43)}"
    return hexadecimal(32) if prefix in "dop_v1_ doo_v1_ dor_v1_ dapi key- xkeysib- SK".split() else fake(40)


VENDORS = [f"try ⟦{prefix}{body(prefix)}⟧." for prefixes, _ in vendors.TOKENS for prefix in prefixes.split()]

SHAPES = [
    f"⟦eyJ{fake(30)}.eyJ{fake(900)}.{fake(43)}⟧ expired",
    f"⟦sk-ant-api03-{fake(40)}_{fake(20)}-AA⟧",
    f"line\\n⟦ghp_{fake(36)}⟧\\n",
    f"İİİİ ⟦ghp_{fake(36)}⟧ İ",
    f"https://hooks.slack.com/services/⟦T{fake(8)}/B{fake(8)}/{fake(24)}⟧",
    f"https://discord.com/api/webhooks/123456789012/⟦{fake(68)}⟧",
    f"https://acme.webhook.office.com/webhookb2/⟦{hexadecimal(32)}@{hexadecimal(32)}/IncomingWebhook/{fake(32)}⟧",
    f"https://hooks.zapier.com/hooks/catch/1234/⟦{fake(7)}⟧",
    f"https://api.telegram.org/bot⟦123456789:AA{fake(33)}⟧/getMe",
    f"the bot is ⟦M{fake(25)}.G{fake(5)}.{fake(38)}⟧",
    f"azure gave ⟦abc8Q~{fake(34)}⟧",
    f"{begin('RSA ')}\n⟦{fake(64)}\n{fake(64)}\n{fake(9)}⟧\n{end('RSA ')}",
    f"{begin('OPENSSH ')}\n⟦{fake(70)}\n{fake(30)}⟧\n\nWhy does this fail?",
    f"{begin('EC ')}\n⟦{fake(64)}\n{fake(7)}⟧",
    f'{{"private_key": "{begin("")}\\n⟦{fake(64)}\\n{fake(20)}==⟧\\n{end("")}\\n"}}',
    f"{begin('RSA ')}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,AB\n\n⟦{fake(64)}⟧\n{end('RSA ')}",
    f"{begin('PGP ').replace('KEY', 'KEY BLOCK')}\n\n⟦{fake(64)}\n={fake(4)}⟧\n-----END PGP",
    f"password=⟦{fake(5000)}⟧ next",
    f'"client_secret": "⟦{fake(700)}⟧"',
]

COMMANDS = lines(r"""
app --password ⟦hunter2⟧ --verbose
app --password=⟦letmein⟧
app --db-password '⟦correct horse battery staple⟧'
app --token=⟦abc123def⟧ --port 80
app --api-key ⟦RANDOM⟧
app --client-secret ⟦shhhhh⟧
keytool -list -storepass ⟦changeit⟧
java -Dspring.datasource.password=⟦hunter2⟧ -jar app.jar
mysql -u root -p⟦hunter2⟧ shop
mysqldump -h db -p'⟦Tr0ub4dor&3⟧' shop
docker exec db mysql -uroot -p⟦secret⟧
sshpass -p ⟦letmein⟧ ssh -p 2222 bob@host
curl -u admin:⟦s3cret⟧ https://example.com
curl -s \⏎  --user 'bob:⟦two words⟧' https://example.com
redis-cli -h cache -a ⟦foobared⟧ ping
docker login -u bob -p ⟦hunter2⟧ registry.example.com
mongosh -u bob -p ⟦hunter2⟧
sqlcmd -S db -U sa -P '⟦Str0ng!Pass⟧'
ldapsearch -D cn=admin -w ⟦hunter2⟧
ssh-keygen -t ed25519 -N "⟦my long phrase⟧"
zip -P ⟦hunter2⟧ out.zip file
smbclient //nas/share -U bob%⟦hunter2⟧
openssl pkcs12 -export -passout pass:⟦hunter2⟧
htpasswd -bc .htpasswd bob ⟦hunter2⟧
echo '⟦hunter2⟧' | sudo -S apt update
echo "bob:⟦hunter2⟧" | chpasswd
echo ⟦hunter2⟧ | docker login -u bob --password-stdin
rabbitmqctl add_user bob ⟦hunter2⟧
npm config set //registry.example.com/:_authToken ⟦RANDOM⟧
aws configure set aws_secret_access_key ⟦RANDOM⟧
gh secret set API_TOKEN --body "⟦abc123⟧"
kubectl create secret generic db --from-literal=password=⟦hunter2⟧
sqlplus scott/⟦tiger⟧@orcl
ConvertTo-SecureString "⟦P@ssw0rd⟧" -AsPlainText
["app", "--password", "⟦hunter2⟧"]
""")

ASSIGNMENTS = lines(r"""
DB_PASS=⟦hunter2⟧
PGPASSWORD=⟦letmein⟧ psql -h db
export SMTP_PASSWORD="⟦correct horse battery staple⟧"
MYSQL_PWD=⟦Tr0ub4dor&3⟧
POSTGRES_PASSWORD=⟦password⟧
POSTGRES_PASSWORD: ⟦postgres⟧
PASS=⟦hunter2⟧
SECRET_KEY_BASE=⟦HEX⟧
AWS_SECRET_ACCESS_KEY=⟦RANDOM/a+b⟧
MAPS_KEY=⟦HEX⟧
API_KEY_OPENAI=⟦RANDOM⟧
HEROKU_API_KEY=⟦3f2b8c1e-9d4a-4b7e-8a61-0c5d2e7f9b13⟧
ENV DB_PASSWORD ⟦hunter2⟧
${DB_PASSWORD:-⟦hunter2⟧}
{"user": "bob", "password": "⟦hunter2⟧"}
{"apiKey":"⟦abcdef⟧"}
"{\"password\": \"⟦open sesame⟧\", \"port\": 1}"
{'db_pass': '⟦it\'s me⟧'}
db:⏎  password: ⟦marmalade⟧⏎  port: 5432
password: ⟦correct horse battery staple⟧
password: |⏎  ⟦hunter2⟧
password = ⟦marmalade⟧
password = "⟦123456⟧"
psk="⟦my home wifi⟧"
<password>⟦hunter2⟧</password>
<add key="DbPassword" value="⟦hunter2⟧"/>
- name: DB_PASSWORD⏎  value: ⟦letmein⟧
{"name": "API_TOKEN", "value": "⟦abc123⟧"}
const dbPassword: string = '⟦hunter2⟧';
password := "⟦hunter2⟧"
'password' => '⟦hunter2⟧',
config["password"] = "⟦hunter2⟧"
connect(user="bob", password="⟦letmein⟧")
os.getenv("DB_PASSWORD", "⟦hunter2⟧")
process.env.JWT_SECRET || '⟦keyboard cat⟧'
define('DB_PASSWORD', '⟦hunter2⟧');
ds.setPassword("⟦hunter2⟧");
requests.get(url, auth=("bob", "⟦hunter2⟧"))
if password == "⟦hunter2⟧":
requirepass ⟦foobared⟧
**Password:** ⟦hunter2⟧
- **Password**: `⟦letmein⟧`
| password | ⟦hunter2⟧ |
my pw: ⟦hunter2⟧
Passwort: ⟦geheim123⟧
密码：⟦abc12345⟧
""")

WEB = lines(r"""
postgres://bob:⟦hunter2⟧@db:5432/shop
postgres://bob:⟦p@ss/w0rd⟧@db.example.com/shop?sslmode=require
redis://:⟦letmein⟧@cache:6379/0
amqp://a:⟦one1⟧@h1,amqp://b:⟦two2⟧@h2
https://⟦HEX⟧@git.example.com/repo.git
https://example.com/v1?api_key=⟦abc123⟧&page=2
https://example.com/blob?sv=2024&sig=⟦RANDOM%3D⟧
Server=db;User Id=sa;Password=⟦hunter2⟧;Encrypt=true
host=db user=bob password=⟦letmein⟧ dbname=shop
bob:⟦hunter2⟧@tcp(db:3306)/shop
jdbc:oracle:thin:scott/⟦tiger⟧@db:1521:orcl
db:5432:shop:bob:⟦hunter2⟧
curl -H "Authorization: Bearer ⟦abc.def.123⟧" https://example.com
Authorization: Basic ⟦Ym9iOmh1bnRlcjI=⟧
{"Authorization": "token ⟦HEX⟧"}
X-Api-Key: ⟦abc123def⟧
Cookie: theme=dark; sessionid=⟦abc123⟧; lang=en
Set-Cookie: sid=⟦RANDOM⟧; Path=/; HttpOnly
curl -b 'session=⟦abc123⟧' https://example.com
""")

PROSE = lines(r"""
the password is ⟦hunter2⟧
The password is ⟦marmalade⟧.
the wifi password is "⟦correct horse battery staple⟧", thanks
the password for the staging database is ⟦Tr0ub4dor&3⟧, do not share it
the password to the vault is ⟦letmein⟧
password for bob: ⟦hunter2⟧
set the password to ⟦letmein⟧ and restart
I changed my password to `⟦marmalade⟧`
connect as bob with password ⟦hunter2⟧
Here is the password:⏎⟦hunter2⟧
use ⟦hunter2⟧ as the password
log in with admin / ⟦s3cret⟧
the creds are bob:⟦hunter2⟧
login: admin/⟦admin⟧
my API key is ⟦HEX⟧
use the token ⟦RANDOM⟧ for now
the PIN is ⟦4821⟧
das Passwort ist ⟦geheim123⟧
la contraseña es ⟦gato1234⟧
le mot de passe est ⟦soleil42⟧
数据库密码是⟦abc12345⟧，别忘了
пароль ⟦qwerty123⟧
CREATE USER bob IDENTIFIED BY '⟦letmein⟧';
ALTER USER bob IDENTIFIED WITH mysql_native_password BY '⟦hunter2⟧';
ALTER ROLE bob WITH PASSWORD '⟦marmalade⟧';
machine example.com login bob password ⟦marmalade⟧
""")

SECRETS = [*VENDORS, *SHAPES, *COMMANDS, *ASSIGNMENTS, *WEB, *PROSE]

LOOK_ALIKES = lines(r"""
commit HEX
sha256:HEX
id 3f2b8c1e-9d4a-4b7e-8a61-0c5d2e7f9b13
key: 3f2b8c1e-9d4a-4b7e-8a61-0c5d2e7f9b13
cache_key = "HEX"
ssh -p 2222 bob@host
docker run -p 80:80 nginx
docker run --name mysql -p3306:3306 mysql
docker run --name mongo -p 27017:27017 mongo
docker run -u 1000:1000 app
mkdir -p /tmp/build/out
mysql -u root -p shop
mysql -P3306 -h db
git push -u origin main
docker login --password-stdin < token.txt
app --password-file /run/secrets/db
app --token $TOKEN
  --password PASSWORD   the password to use
  --token string   access token
pass the --password flag
/tmp/tmp.Xk3f9QzLw2/secret/token.json
/etc/passwd:12:root
src/auth/token.ts:42:7
PWD=/home/bob
OLDPWD=/srv/app2
token = get_token()
token = response.json()["token"]
password = os.environ["DB_PASSWORD"]
password = input("Password: ")
password = args.password
self.password = password
connect(password=password, token=token)
{ password: hashedPassword, token: newToken }
auth := &http.BasicAuth{Username: user}
apiKey: process.env.API_KEY,
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD="${DB_PASSWORD}"
DB_PASSWORD=$(cat /run/secret)
DB_PASSWORD=
API_KEY=<your-key>
API_KEY=your_api_key_here
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_password }}"
password: ********
password: string;
password: Optional[str] = None
def login(user: str, password: str) -> Token:
password: SecretStr
password VARCHAR(255) NOT NULL
"password": "Password"
"password": "Password must be at least 8 characters"
<input type="password" name="password">
<label for="password">Password</label>
max_tokens=100
"input_tokens": 123456
token_count = 4096
password_min_length: 12
password_hash = "HEX"
TOKEN_URL=https://example.com/oauth2/token
PRIVATE_KEY_PATH=./keys/id_ed25519
STORAGE_KEY = "app-settings-v2"
secretName: db-credentials
credentials: "include"
id-token: write
key={item.id}
sort_key = "created_at"
author: bob2000
bypass=true
the password is required
The password is wrong.
the password is hashed with bcrypt
the password is stored in the vault
the password is too short
the password is case-sensitive.
the password is argon2id hashed
the password is 12 characters long
the password for the database is in 1Password
send the password to the server
Password: must be at least 8 characters
password reset is broken
password authentication failed for user "bob"
Access denied for user 'root'@'localhost' (using password: YES)
Invalid token format
Unexpected token '<' at position 0
the token is expired
the token is valid for 3600 seconds
the key is 256-bit
the secret is out
--- PASS: TestLogin2 (0.01s)
PASS: test_auth_v2
tests pass: 120
first pass: tokenise
log in with Google / GitHub
login at localhost:3000
credentials are stored in ~/.aws/credentials
https://example.com:8080/users/bob@example.com
http://localhost:5173/@vite/client
ssh://git@example.com:22/repo.git
postgres://bob:${DB_PASSWORD}@db/shop
postgres://bob:<password>@db/shop
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
req.Header.Set("Authorization", "Bearer "+token)
use Bearer authentication
Cookie: theme=dark
sk-learn-compatible-estimators
task-RANDOM
npm_config_registry
ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
-----BEGIN PUBLIC KEY-----⏎RANDOMRANDOM
""") + [f"the file starts with {begin('RSA ')} and then the body"]


def plain(marked):
    return re.sub("[⟦⟧]", "", marked)


@pytest.mark.parametrize("marked", SECRETS, ids=range(len(SECRETS)))
def test_the_secret_and_nothing_else_is_masked(marked):
    expected = re.sub("(?s)⟦.*?⟧", "[redacted]", marked)
    assert expected != marked
    assert redact(plain(marked)) == expected
    assert redact(expected) == expected


@pytest.mark.parametrize("text", LOOK_ALIKES, ids=range(len(LOOK_ALIKES)))
def test_a_look_alike_is_untouched(text):
    assert redact(text) == text
