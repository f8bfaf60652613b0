import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.Provider;
import java.security.PublicKey;
import java.security.Signature;
import java.security.spec.AlgorithmParameterSpec;
import java.security.spec.X509EncodedKeySpec;
import java.util.Arrays;
import org.bouncycastle.jcajce.spec.LMSHSSKeyGenParameterSpec;
import org.bouncycastle.jcajce.spec.LMSKeyGenParameterSpec;
import org.bouncycastle.jcajce.spec.XMSSMTParameterSpec;
import org.bouncycastle.jcajce.spec.XMSSParameterSpec;
import org.bouncycastle.jce.provider.BouncyCastleProvider;
import org.bouncycastle.util.io.pem.PemReader;

/**
 * Bouncy Castle's side of the exchange of keys and raw signatures. Arguments: a folder, then parameter sets by name.
 *
 * <p>For set number N it verifies N-ours.sig under N-ours.pub (PEM), and writes a key of its own
 * to N-theirs.der and a signature to N-theirs.sig. The signed file is "message".
 */
final class Peer {
    private static final Provider BC = new BouncyCastleProvider();

    private Peer() {}

    public static void main(String[] args) throws IOException, GeneralSecurityException {
        Path folder = Path.of(args[0]);
        byte[] message = Files.readAllBytes(folder.resolve("message"));
        for (int n = 0; n < args.length - 1; n++) {
            String set = args[n + 1];
            String algorithm = algorithm(set);

            PublicKey ours;
            try (var pem = new PemReader(Files.newBufferedReader(folder.resolve(n + "-ours.pub")))) {
                var spec = new X509EncodedKeySpec(pem.readPemObject().getContent());
                ours = KeyFactory.getInstance(algorithm, BC).generatePublic(spec);
            }
            byte[] signature = Files.readAllBytes(folder.resolve(n + "-ours.sig"));
            if (!verifies(algorithm, ours, message, signature)) {
                throw new GeneralSecurityException(set + ": our signature is rejected");
            }
            if (verifies(algorithm, ours, Arrays.copyOf(message, 1), signature)) {
                throw new GeneralSecurityException(set + ": another message is accepted");
            }

            KeyPair theirs = generate(set);
            Signature signer = Signature.getInstance(algorithm, BC);
            signer.initSign(theirs.getPrivate());
            signer.update(message);
            Files.write(folder.resolve(n + "-theirs.sig"), signer.sign());
            Files.write(folder.resolve(n + "-theirs.der"), theirs.getPublic().getEncoded());
        }
    }

    /** Bouncy Castle's name for the scheme of a set: LMS, XMSS or XMSSMT. */
    static String algorithm(String set) {
        return set.split("[-_]")[0];
    }

    static KeyPair generate(String set) throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm(set), BC);
        generator.initialize(parameters(algorithm(set), set));
        return generator.generateKeyPair();
    }

    private static boolean verifies(String algorithm, PublicKey key, byte[] message, byte[] signature)
            throws GeneralSecurityException {
        Signature verifier = Signature.getInstance(algorithm, BC);
        verifier.initVerify(key);
        verifier.update(message);
        return verifier.verify(signature);
    }

    private static AlgorithmParameterSpec parameters(String algorithm, String set) {
        if (algorithm.equals("LMS")) {
            return new LMSHSSKeyGenParameterSpec(
                    Arrays.stream(set.split(",")).map(Peer::level).toArray(LMSKeyGenParameterSpec[]::new));
        }
        String[] words = set.split("[-_/]");
        String digest = switch (words[1] + "_" + words[words.length - 1]) {
            case "SHA2_256" -> XMSSParameterSpec.SHA256;
            case "SHA2_512" -> XMSSParameterSpec.SHA512;
            case "SHAKE_256" -> XMSSParameterSpec.SHAKE128;
            case "SHAKE_512" -> XMSSParameterSpec.SHAKE256;
            case "SHAKE256_256" -> XMSSParameterSpec.SHAKE256_256;
            default -> throw new IllegalArgumentException(set);
        };
        int height = Integer.parseInt(words[2]);
        return algorithm.equals("XMSS")
                ? new XMSSParameterSpec(height, digest)
                : new XMSSMTParameterSpec(height, Integer.parseInt(words[3]), digest);
    }

    /** Bouncy Castle's names for a level such as LMS_SHAKE_M24_H5/LMOTS_SHAKE_N24_W4. */
    private static LMSKeyGenParameterSpec level(String pair) {
        String[] names = pair.toLowerCase().replace("shake", "shake256").replace("_m", "_n")
                .replace("lmots_", "").replace('_', '-').split("/");
        return LMSKeyGenParameterSpec.fromNames(names[0], names[1]);
    }
}
